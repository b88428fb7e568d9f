package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

type resizeRequest struct {
	MemoryBytes int64
	Cpus        int
}

// resize gives a container's commands a new size, those that already run too. The host has changed its own limits.
func (a *agent) resize(_ *stream, request resizeRequest) error {
	tree, size := a.cgroups, a.cgroups.size
	if size == nil {
		return syscall.EINVAL
	}
	memory, limitFile := strconv.FormatInt(request.MemoryBytes, 10), "work/memory.limit_in_bytes"
	if tree.unified {
		limitFile = "work/memory.max"
	}
	if err := tree.write("memory", limitFile, memory); err != nil {
		return err
	}
	size.memoryBytes.Store(request.MemoryBytes)
	cpusChanged := size.cpus.Swap(int64(request.Cpus)) != int64(request.Cpus)
	size.refresh()
	var failure error
	for path, text := range shownLimits(memory, request.Cpus) {
		if _, err := os.Stat(path); err == nil {
			failure = errors.Join(failure, os.WriteFile(path, []byte(text+"\n"), 0))
		}
	}
	for _, group := range tree.groups() {
		// Root in the sandbox may have removed it.
		if err := size.showIn(group.path); !errors.Is(err, fs.ErrNotExist) {
			failure = errors.Join(failure, err)
		}
		if cpusChanged && !tree.unified {
			group.pinAgain()
		}
	}
	return failure
}

// pinAgain gives the group's threads as many CPUs as a new command would get.
func (g *commandGroup) pinAgain() {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer g.tree.size.pin()()
	var mask [16]uint64
	syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
	for _, text := range strings.Fields(g.tree.read("pids", g.path+"/tasks")) {
		var thread uintptr
		if _, err := fmt.Sscan(text, &thread); err == nil {
			syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, thread, unsafe.Sizeof(mask), uintptr(unsafe.Pointer(&mask)))
		}
	}
}
