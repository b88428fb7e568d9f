package main

import (
	"encoding/binary"
	"fmt"
	"sync"
	"syscall"
	"unsafe"
)

const (
	rndAddEntropy = 0x40085203
	rndReseedCrng = 0x5207
)

type handshakeRequest struct {
	UnixMs  int64
	Entropy []byte
	// Without a hostname, the guest stays who it is.
	Hostname  string
	MachineID string
	Offline   bool
	// It was saved while a user's programs ran, and is now in another VMM.
	Restored bool
	// It had TCP connections to the world when it was saved.
	Disconnect bool
	// Given to a copy of a sandbox: the variables in which it differs from the original.
	Env map[string]string
	// The host's own rehearsal, after which the user's programs stay frozen.
	Rehearsal bool
}

// handshake makes a clone a machine of its own. Until it has run, every clone of a template has the same time, the
// same random numbers to come, and the same name.
//
// It ends by thawing what `freeze` froze, so no program of the user's sees the guest half changed. Its answer is the ids of
// the processes that keep the sandbox awake.
func (a *agent) handshake(st *stream, request handshakeRequest) error {
	// gVisor takes its time and its random numbers from the host, and ends stale connections by itself.
	if a.kernel == microVMKernel {
		if err := refreshKernel(request); err != nil {
			return err
		}
	}
	if request.Hostname != "" {
		if err := a.identity.assume(request.Hostname, request.MachineID, request.Restored); err != nil {
			return err
		}
	}
	if request.Rehearsal {
		return st.queueMessage([]string{})
	}
	if request.Env != nil {
		a.contexts.copied(request.Env)
	}
	if err := a.thaw(); err != nil {
		return err
	}
	return st.queueMessage(a.processes.keepingAwake())
}

func refreshKernel(request handshakeRequest) error {
	now := syscall.NsecToTimeval(request.UnixMs * 1e6)
	if err := syscall.Settimeofday(&now); err != nil {
		return fmt.Errorf("set the clock: %w", err)
	}
	if err := reseed(request.Entropy); err != nil {
		return fmt.Errorf("reseed: %w", err)
	}
	if request.Disconnect {
		if err := dropConnections(); err != nil {
			return fmt.Errorf("drop stale connections: %w", err)
		}
	}
	// The host gives such a guest no way out. With the link down, its programs hear so at once.
	if request.Offline {
		return setLinkUp("eth0", false)
	}
	return nil
}

// randomDevice is opened by a template's handshake, so no clone has to, and it can't be swapped for another file later.
var randomDevice = sync.OnceValues(func() (int, error) {
	return syscall.Open("/dev/urandom", syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
})

func reseed(entropy []byte) error {
	device, err := randomDevice()
	if err != nil {
		return err
	}
	// struct rand_pool_info: bits credited, bytes that follow, the bytes.
	info := binary.NativeEndian.AppendUint32(nil, uint32(8*len(entropy)))
	info = append(binary.NativeEndian.AppendUint32(info, uint32(len(entropy))), entropy...)
	if err := ioctl(uintptr(device), rndAddEntropy, unsafe.Pointer(&info[0])); err != nil {
		return err
	}
	// Without this the new entropy would wait in the pool for up to a minute.
	return ioctl(uintptr(device), rndReseedCrng, nil)
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, fd, request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}
