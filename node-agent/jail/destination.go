package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"syscall"
)

const (
	sysPidfdOpen  = 434
	sysPidfdGetfd = 438
	soOriginalDst = 80
)

// printDestination says where a connection that the agent has accepted was going before the firewall redirected it.
func printDestination(agentFd int, output io.Writer) error {
	agent, _, errno := syscall.Syscall(sysPidfdOpen, uintptr(os.Getppid()), 0, 0)
	if errno != 0 {
		return errno
	}
	defer syscall.Close(int(agent))
	socket, _, errno := syscall.Syscall(sysPidfdGetfd, agent, uintptr(agentFd), 0)
	if errno != 0 {
		return errno
	}
	defer syscall.Close(int(socket))
	// The answer is a struct sockaddr_in, which fits in this one.
	raw, err := syscall.GetsockoptIPv6Mreq(int(socket), syscall.SOL_IP, soOriginalDst)
	if err != nil {
		return err
	}
	b := raw.Multiaddr
	_, err = fmt.Fprintf(output, "%d.%d.%d.%d:%d", b[4], b[5], b[6], b[7], binary.BigEndian.Uint16(b[2:]))
	return err
}
