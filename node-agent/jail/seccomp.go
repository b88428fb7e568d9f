package main

import (
	"fmt"
	"syscall"
	"unsafe"
)

const (
	sysSeccomp             = 317
	seccompModeFilter      = 2
	seccompFlagNewListener = 1 << 3
	seccompReturnErrno     = 0x00050000
	seccompReturnAllow     = 0x7fff0000
	// Offsets in struct seccomp_data.
	callOffset, secondArgumentOffset = 0, 24
)

// refuseSeccompListeners makes this thread, and the program that it becomes, see a kernel without seccomp notifications. gVisor
// then talks to its helper processes through futexes. Freezing a cgroup cancels a notification, which gVisor takes for the death of
// the process, and the node must be able to freeze a sandbox at any time.
func refuseSeccompListeners() error {
	const load = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS
	filter := []syscall.SockFilter{
		{Code: load, K: callOffset},
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ | syscall.BPF_K, K: sysSeccomp, Jf: 3},
		{Code: load, K: secondArgumentOffset},
		{Code: syscall.BPF_JMP | syscall.BPF_JSET | syscall.BPF_K, K: seccompFlagNewListener, Jf: 1},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: seccompReturnErrno | uint32(syscall.EINVAL)},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: seccompReturnAllow},
	}
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompModeFilter, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return nil
}
