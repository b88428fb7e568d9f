package main

import (
	"math/bits"
	"path/filepath"
	"strconv"
	"syscall"
	"unsafe"
)

const sysGetcpu = 309

// cpuMask is the kernel's cpu_set_t, for up to 1024 CPUs.
type cpuMask [16]uint64

func affinityOf(thread int) (mask cpuMask, err error) {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, uintptr(thread), unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask))); errno != 0 {
		return mask, errno
	}
	return mask, nil
}

func (m cpuMask) apply(thread int) error {
	if _, _, errno := syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, uintptr(thread), unsafe.Sizeof(m), uintptr(unsafe.Pointer(&m))); errno != 0 {
		return errno
	}
	return nil
}

func (m cpuMask) count() (total int) {
	for _, word := range m {
		total += bits.OnesCount64(word)
	}
	return total
}

// first keeps up to `count` of the mask's CPUs, going round from the CPU `from`.
func (m cpuMask) first(count, from int) (kept cpuMask) {
	for step := 0; step < 64*len(m) && kept.count() < count; step++ {
		cpu := (from + step) % (64 * len(m))
		kept[cpu/64] |= m[cpu/64] & (1 << (cpu % 64))
	}
	return kept
}

// showingCPUs makes the programs that `start` starts count this many CPUs, which gVisor does once and then shows its guest.
// Afterwards they may run on any, since pinning them would strand the others. The caller must be locked to its thread.
func showingCPUs(count int, start func() error) error {
	all, err := affinityOf(0)
	if err != nil {
		return err
	}
	var current uint32
	syscall.RawSyscall(sysGetcpu, uintptr(unsafe.Pointer(&current)), 0, 0)
	if err := all.first(count, int(current)).apply(0); err != nil {
		return err
	}
	if err := start(); err != nil {
		return err
	}
	// A thread that is still pinned may make another meanwhile, so this goes on until it finds none.
	for round, found := 0, true; found && round < 100; round++ {
		found = false
		threads, _ := filepath.Glob("/proc/[0-9]*/task/*")
		for _, path := range threads {
			thread, _ := strconv.Atoi(filepath.Base(path))
			if mask, err := affinityOf(thread); err == nil && mask != all && all.apply(thread) == nil {
				found = true
			}
		}
	}
	return nil
}
