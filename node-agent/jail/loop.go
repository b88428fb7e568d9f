package main

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

const (
	loopCtlGetFree = 0x4C82
	loopConfigure  = 0x4C0A
	loopAutoclear  = 4
	loopDirectIO   = 16
)

// loopConfig is the kernel's struct loop_config.
type loopConfig struct {
	fd, blockSize uint32
	_             [52]byte
	flags         uint32
	_             [240]byte
}

// attachLoop returns a device that detaches itself once it is neither open nor mounted.
func attachLoop(path string) (*os.File, error) {
	backing, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer backing.Close()
	control, err := os.Open("/dev/loop-control")
	if err != nil {
		return nil, err
	}
	defer control.Close()
	config := loopConfig{fd: uint32(backing.Fd()), blockSize: 4096, flags: loopAutoclear | loopDirectIO}
	for range 1000 {
		number, _, errno := syscall.Syscall(syscall.SYS_IOCTL, control.Fd(), loopCtlGetFree, 0)
		if errno != 0 {
			return nil, errno
		}
		device, err := os.OpenFile(fmt.Sprintf("/dev/loop%d", number), os.O_RDWR, 0)
		if err != nil {
			return nil, err
		}
		if err = ioctl(int(device.Fd()), loopConfigure, unsafe.Pointer(&config)); err == nil {
			return device, nil
		}
		device.Close()
		// EBUSY means that another jail took the device between our asking and our attaching.
		if err != syscall.EBUSY {
			return nil, err
		}
	}
	return nil, syscall.EBUSY
}
