package main

import (
	"os"
	"runtime"
	"syscall"
)

const (
	pitCounter0 = 0x40
	pitControl  = 0x43
	// Counter 0, low byte and then high byte, mode 0.
	pitCountOnce = 0x30
)

// It is in interval_timer_amd64.s, since Debian's kernel has no /dev/port.
func writePort(port uint16, value byte)

// stopIntervalTimer silences the 8254, which ticks 18 times a second from power-on. The kernel uses it only to calibrate its
// clock, and leaves it running. Each tick wakes the host, which was most of what an idle guest cost.
func stopIntervalTimer() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	const ports = pitControl - pitCounter0 + 1
	if _, _, errno := syscall.RawSyscall(syscall.SYS_IOPERM, pitCounter0, ports, 1); errno != 0 {
		return os.NewSyscallError("ioperm", errno)
	}
	defer syscall.RawSyscall(syscall.SYS_IOPERM, pitCounter0, ports, 0)
	writePort(pitControl, pitCountOnce)
	writePort(pitCounter0, 1)
	writePort(pitCounter0, 0)
	return nil
}
