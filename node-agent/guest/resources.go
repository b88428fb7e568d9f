package main

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

type resources struct {
	// Only under a kernel of its own. A container's is for the host to say.
	MemoryUsedBytes  uint64 `json:"memoryUsedBytes"`
	MemoryCacheBytes uint64 `json:"memoryCacheBytes"`
	DiskUsedBytes    uint64 `json:"diskUsedBytes"`
}

func (a *agent) measure(st *stream, _ struct{}) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs("/", &disk); err != nil {
		return err
	}
	used := resources{DiskUsedBytes: (disk.Blocks - disk.Bfree) * uint64(disk.Bsize)}
	a.cgroups.size.refresh()
	text, err := os.ReadFile(meminfoPath)
	if err != nil {
		return err
	}
	used.MemoryCacheBytes = 1024 * kilobytesIn(string(text), "\nCached:")
	if a.kernel != hostKernel {
		used.MemoryUsedBytes = 1024 * (kilobytesIn(string(text), "MemTotal:") - kilobytesIn(string(text), "MemAvailable:"))
	}
	return st.queueMessage(used)
}

func kilobytesIn(meminfo, name string) uint64 {
	_, rest, _ := strings.Cut(meminfo, name)
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kilobytes, _ := strconv.ParseUint(number, 10, 64)
	return kilobytes
}
