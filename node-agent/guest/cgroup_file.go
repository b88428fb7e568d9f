package main

import (
	"os"
	"syscall"
)

// cgroupFile is a setting that is used for every command, and so is held open. Looking it up, and having os.File add it to the
// poller, would cost several times what reading it does.
type cgroupFile int

func openCgroupFile(path string, mode int) (cgroupFile, error) {
	fd, err := syscall.Open(path, mode|syscall.O_CLOEXEC, 0)
	if err != nil {
		return -1, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return cgroupFile(fd), nil
}

// read gives "" once the group has been removed.
func (f cgroupFile) read() string {
	var buffer [512]byte
	n, _ := syscall.Pread(int(f), buffer[:], 0)
	return string(buffer[:max(n, 0)])
}

// enter moves the calling thread into the group whose list of tasks this is.
func (f cgroupFile) enter() error {
	for {
		if _, err := syscall.Write(int(f), []byte("0")); err != syscall.EINTR {
			return os.NewSyscallError("enter a cgroup", err)
		}
	}
}
