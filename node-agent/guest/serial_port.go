package main

import (
	"os"
	"syscall"
)

// serialPort is a virtio-serial port that outlives the host's connections to it.
type serialPort struct {
	*os.File
	raw syscall.RawConn
}

func openSerialPort(device string) (*serialPort, error) {
	file, err := os.OpenFile(device, os.O_RDWR|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	raw, err := file.SyscallConn()
	return &serialPort{file, raw}, err
}

// Read treats end of file, which only means that the host is away, as a reason to wait for the port's next event.
func (p *serialPort) Read(buffer []byte) (n int, err error) {
	waitErr := p.raw.Read(func(fd uintptr) bool {
		for {
			if n, err = syscall.Read(int(fd), buffer); err != syscall.EINTR {
				return n > 0 || (err != nil && err != syscall.EAGAIN)
			}
		}
	})
	if waitErr != nil {
		return 0, waitErr
	}
	return max(n, 0), err
}
