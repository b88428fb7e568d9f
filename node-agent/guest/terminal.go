package main

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"
)

const (
	tiocGptPeer = 0x5441
	ttyGroup    = 5
	// More than a terminal can buffer.
	terminalBufferBytes = 256 << 10
)

type terminalSize struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// openTerminal gives a process one pseudo-terminal for all three of its streams.
func openTerminal(size terminalSize, owner syscall.Credential) (s stdio, err error) {
	master, err := syscall.Open("/dev/ptmx", syscall.O_RDWR|syscall.O_NOCTTY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err != nil {
		return s, faultf("sandbox_busy", "The sandbox has no room for another terminal (%v). Close one.", err)
	}
	s.outputs = []*os.File{os.NewFile(uintptr(master), "terminal")}
	defer func() {
		if err != nil {
			s.closeChildEnds()
			s.closeOwnEnds()
			err = fmt.Errorf("open a terminal: %w", err)
		}
	}()
	var unlocked int32
	if err := ioctl(uintptr(master), syscall.TIOCSPTLCK, unsafe.Pointer(&unlocked)); err != nil {
		return s, err
	}
	for range 3 {
		slave, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(master), tiocGptPeer, syscall.O_RDWR|syscall.O_NOCTTY|syscall.O_CLOEXEC)
		if errno != 0 {
			return s, errno
		}
		s.child = append(s.child, slave)
	}
	syscall.Fchown(int(s.child[0]), int(owner.Uid), ttyGroup)
	// So that erasing a character erases all its bytes.
	var settings syscall.Termios
	if ioctl(s.child[0], syscall.TCGETS, unsafe.Pointer(&settings)) == nil {
		settings.Iflag |= syscall.IUTF8
		ioctl(s.child[0], syscall.TCSETS, unsafe.Pointer(&settings))
	}
	input, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(master), syscall.F_DUPFD_CLOEXEC, 0)
	if errno != 0 {
		return s, errno
	}
	s.stdin = os.NewFile(input, "terminal")
	return s, resizeTerminal(s.stdin, size)
}

func resizeTerminal(master *os.File, size terminalSize) (err error) {
	window := [4]uint16{size.Rows, size.Cols}
	if withFd(master, func(fd uintptr) { err = ioctl(fd, syscall.TIOCSWINSZ, unsafe.Pointer(&window)) }) != nil {
		return errStdinClosed
	}
	return err
}

// withFd is File.Fd without its side effect of making the file block.
func withFd(file *os.File, use func(fd uintptr)) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(use)
}
