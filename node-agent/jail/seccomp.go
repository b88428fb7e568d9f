package main

import (
	"fmt"
	"syscall"
	"unsafe"
)

const (
	sysSeccomp      = 317
	sysBpf          = 321
	sysUserfaultfd  = 323
	sysIoUringSetup = 425
	sysClone3       = 435

	seccompModeFilter      = 2
	seccompFlagNewListener = 1 << 3
	seccompReturnErrno     = 0x00050000
	seccompReturnAllow     = 0x7fff0000
	// Offsets in struct seccomp_data.
	callOffset, architectureOffset, firstArgumentOffset, secondArgumentOffset = 0, 4, 16, 24

	auditArchX8664 = 0xc000003e
	firstX32Call   = 0x40000000
	load           = syscall.BPF_LD | syscall.BPF_W | syscall.BPF_ABS
)

// refuseSeccompListeners makes this thread, and the program that it becomes, see a kernel without seccomp notifications. gVisor
// then talks to its helper processes through futexes. Freezing a cgroup cancels a notification, which gVisor takes for the death of
// the process, and the node must be able to freeze a sandbox at any time.
func refuseSeccompListeners() error {
	filter := []syscall.SockFilter{
		{Code: load, K: callOffset},
		{Code: syscall.BPF_JMP | syscall.BPF_JEQ | syscall.BPF_K, K: sysSeccomp, Jf: 3},
		{Code: load, K: secondArgumentOffset},
		{Code: syscall.BPF_JMP | syscall.BPF_JSET | syscall.BPF_K, K: seccompFlagNewListener, Jf: 1},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: seccompReturnErrno | uint32(syscall.EINVAL)},
		{Code: syscall.BPF_RET | syscall.BPF_K, K: seccompReturnAllow},
	}
	return installFilter(filter)
}

// refusedToHelper are the calls that QEMU's own sandbox option refuses, which qemu-storage-daemon lacks: those that start
// programs, change privileges, namespaces or scheduling, or are obsolete. A helper also has no use for new sockets or other processes.
var refusedToHelper = []uint32{
	syscall.SYS_FORK, syscall.SYS_VFORK, syscall.SYS_UNSHARE, sysSetns, syscall.SYS_MOUNT, syscall.SYS_UMOUNT2, syscall.SYS_PIVOT_ROOT,
	syscall.SYS_SETUID, syscall.SYS_SETGID, syscall.SYS_SETREUID, syscall.SYS_SETREGID, syscall.SYS_SETRESUID, syscall.SYS_SETRESGID,
	syscall.SYS_SETFSUID, syscall.SYS_SETFSGID, syscall.SYS_SETGROUPS, syscall.SYS_SETPGID, syscall.SYS_SETSID,
	syscall.SYS_SETPRIORITY, syscall.SYS_SCHED_SETPARAM, syscall.SYS_SCHED_SETSCHEDULER, syscall.SYS_SCHED_SETAFFINITY,
	syscall.SYS_REBOOT, syscall.SYS_SWAPON, syscall.SYS_SWAPOFF, syscall.SYS_SYSLOG, syscall.SYS_KEXEC_LOAD,
	syscall.SYS_USELIB, syscall.SYS_USTAT, syscall.SYS_SYSFS, syscall.SYS__SYSCTL, syscall.SYS_MODIFY_LDT,
	syscall.SYS_SOCKET, syscall.SYS_PTRACE, sysProcessVMReadv, sysProcessVMWritev, syscall.SYS_PERF_EVENT_OPEN,
	syscall.SYS_ADD_KEY, syscall.SYS_REQUEST_KEY, syscall.SYS_KEYCTL, sysBpf, sysUserfaultfd, sysIoUringSetup,
}

// filterHelper lets this thread, and the program that it becomes, start threads and nothing else.
func filterHelper() error {
	const jump = syscall.BPF_JMP | syscall.BPF_K
	answer := func(value uint32) syscall.SockFilter {
		return syscall.SockFilter{Code: syscall.BPF_RET | syscall.BPF_K, K: value}
	}
	refuse := answer(seccompReturnErrno | uint32(syscall.EPERM))
	filter := []syscall.SockFilter{
		{Code: load, K: architectureOffset},
		{Code: jump | syscall.BPF_JEQ, K: auditArchX8664, Jt: 1}, refuse,
		{Code: load, K: callOffset},
		{Code: jump | syscall.BPF_JGE, K: firstX32Call, Jf: 1}, refuse,
		// Its flags are out of a filter's sight. Told that there is no such call, the C library uses clone.
		{Code: jump | syscall.BPF_JEQ, K: sysClone3, Jf: 1}, answer(seccompReturnErrno | uint32(syscall.ENOSYS)),
	}
	for _, call := range refusedToHelper {
		filter = append(filter, syscall.SockFilter{Code: jump | syscall.BPF_JEQ, K: call, Jf: 1}, refuse)
	}
	return installFilter(append(filter,
		syscall.SockFilter{Code: jump | syscall.BPF_JEQ, K: syscall.SYS_CLONE, Jf: 3},
		syscall.SockFilter{Code: load, K: firstArgumentOffset},
		syscall.SockFilter{Code: jump | syscall.BPF_JSET, K: syscall.CLONE_THREAD, Jt: 1}, refuse,
		answer(seccompReturnAllow),
	))
}

func installFilter(filter []syscall.SockFilter) error {
	program := syscall.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompModeFilter, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("install a seccomp filter: %w", errno)
	}
	return nil
}
