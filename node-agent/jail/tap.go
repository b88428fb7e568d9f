package main

import (
	"errors"
	"syscall"
	"unsafe"
)

type linkRequest struct {
	name  [16]byte
	flags uint16
	_     [22]byte
}

func setLinkFlags(fd int, request uintptr, name string, flags uint16) error {
	argument := linkRequest{flags: flags}
	copy(argument.name[:], name)
	return ioctl(fd, request, unsafe.Pointer(&argument))
}

func openTap(name string) (int, error) {
	fd, err := syscall.Open("/dev/net/tun", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	return fd, setLinkFlags(fd, syscall.TUNSETIFF, name, syscall.IFF_TAP|syscall.IFF_NO_PI|syscall.IFF_VNET_HDR)
}

// openTapUp makes a tap that takes frames, though it leads nowhere yet. A write to a tap that is down fails.
func openTapUp(name string) (int, error) {
	fd, err := openTap(name)
	if err != nil {
		return 0, err
	}
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(socket)
	return fd, setLinkFlags(socket, syscall.SIOCSIFFLAGS, name, syscall.IFF_UP|syscall.IFF_MULTICAST)
}

// leaveTap makes a tap that this uid may open by its name. It ends with its network namespace.
func leaveTap(name string, uid int) error {
	fd, err := openTap(name)
	if err != nil {
		return err
	}
	set := func(request uintptr, value int) error {
		if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), request, uintptr(value)); errno != 0 {
			return errno
		}
		return nil
	}
	return errors.Join(set(syscall.TUNSETOWNER, uid), set(syscall.TUNSETPERSIST, 1), syscall.Close(fd))
}
