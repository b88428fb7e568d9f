package main

import (
	"errors"
	"syscall"
	"unsafe"
)

func openTap(name string) (int, error) {
	fd, err := syscall.Open("/dev/net/tun", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	request := struct {
		name  [16]byte
		flags uint16
		_     [22]byte
	}{flags: syscall.IFF_TAP | syscall.IFF_NO_PI | syscall.IFF_VNET_HDR}
	copy(request.name[:], name)
	return fd, ioctl(fd, syscall.TUNSETIFF, unsafe.Pointer(&request))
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
