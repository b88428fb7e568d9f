package main

import (
	"io"
	"os"
	"syscall"
)

// serveGvisor talks to the host through stdin and stdout, which are named pipes there. Of all that gVisor can be handed, only
// these stay open through a save and can be given anew at a restore.
func serveGvisor() error {
	in, err := takeStream(syscall.Stdin)
	if err != nil {
		return err
	}
	out, err := takeStream(syscall.Stdout)
	if err != nil {
		return err
	}
	// gVisor covers an empty /tmp with a file system in memory, whose files would not be on the saved disk.
	syscall.Unmount("/tmp", 0)
	agent := newAgent(newCgroupTree(map[string]string{"unified": "/sys/fs/cgroup"}), gvisorKernel)
	go agent.answerMemoryAlarms()
	return serveLink(struct {
		io.Reader
		io.Writer
	}{in, out}, agent.handle)
}

// takeStream moves a standard stream to a descriptor that no command inherits.
func takeStream(fd int) (*os.File, error) {
	moved, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, 3)
	if errno != 0 {
		return nil, errno
	}
	syscall.CloseOnExec(fd)
	return os.NewFile(moved, "channel"), nil
}
