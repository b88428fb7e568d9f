package main

import (
	"encoding/binary"
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

const (
	rndAddEntropy = 0x40085203
	rndReseedCrng = 0x5207
)

type handshakeRequest struct {
	UnixMs    int64
	Entropy   []byte
	Hostname  string
	MachineID string
	Offline   bool
}

// handshake makes a clone a machine of its own. Until it has run, every clone of a template has the same time, the
// same random numbers to come, and the same name.
//
// The kernel draws its boot id when that is first read. Nothing may read it in a template, so that each clone draws its
// own, after the reseeding here.
func (a *agent) handshake(_ *stream, request handshakeRequest) error {
	if a.ownsKernel {
		now := syscall.NsecToTimeval(request.UnixMs * 1e6)
		if err := syscall.Settimeofday(&now); err != nil {
			return fmt.Errorf("set the clock: %w", err)
		}
		if err := reseed(request.Entropy); err != nil {
			return fmt.Errorf("reseed: %w", err)
		}
		if err := syscall.Sethostname([]byte(request.Hostname)); err != nil {
			return err
		}
		// The host gives such a guest no way out. With the link down, its programs hear so at once.
		if request.Offline {
			if err := setLinkUp("eth0", false); err != nil {
				return err
			}
		}
	}
	return a.identity.write(request.Hostname, request.MachineID)
}

func reseed(entropy []byte) error {
	device, err := os.OpenFile("/dev/urandom", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer device.Close()
	// struct rand_pool_info: bits credited, bytes that follow, the bytes.
	info := binary.NativeEndian.AppendUint32(nil, uint32(8*len(entropy)))
	info = append(binary.NativeEndian.AppendUint32(info, uint32(len(entropy))), entropy...)
	if err := ioctl(device.Fd(), rndAddEntropy, unsafe.Pointer(&info[0])); err != nil {
		return err
	}
	// Without this the new entropy would wait in the pool for up to a minute.
	return ioctl(device.Fd(), rndReseedCrng, nil)
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, fd, request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
