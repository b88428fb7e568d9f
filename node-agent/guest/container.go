package main

import (
	"fmt"
	"os"
	"syscall"
)

// The jail hands a container its listening socket, then its cgroup folders, so that neither has a path inside.
const (
	listenerFd    = 3
	firstCgroupFd = 4
)

// serveContainer takes the names of the cgroup hierarchies that it was handed: "unified", or one for each controller.
func serveContainer(hierarchies []string) error {
	syscall.CloseOnExec(listenerFd)
	roots := map[string]string{}
	for i, name := range hierarchies {
		syscall.CloseOnExec(firstCgroupFd + i)
		roots[name] = fmt.Sprintf("/proc/self/fd/%d", firstCgroupFd+i)
	}
	agent := newAgent(newCgroupTree(roots), hostKernel)
	var current *os.File
	for {
		fd, _, err := syscall.Accept4(listenerFd, syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK)
		if err == syscall.EINTR || err == syscall.ECONNABORTED {
			continue
		}
		if err != nil {
			return fmt.Errorf("accept: %w", err)
		}
		if current != nil {
			current.Close()
		}
		current = os.NewFile(uintptr(fd), "channel")
		go serveLink(current, agent.handle)
	}
}
