package main

import (
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

const (
	ptraceSeize     = 0x4206
	ptraceInterrupt = 0x4207
	ptraceEventStop = 128
	// How long threads have to stop. One that waits for a vfork can't, and runs no code meanwhile.
	stopPatience = 200 * time.Millisecond
)

// traceFreezer stands in for the cgroup freezer, which gVisor lacks. It stops every thread as a debugger would, which no program
// can see. SIGSTOP would not do: a shell notices it, and gVisor hangs up on a process group that loses a member while another is
// stopped. A thread that already has a debugger is left to that one.
type traceFreezer struct {
	release, released chan struct{}
}

func (f *traceFreezer) set(frozen bool) {
	if !frozen {
		close(f.release)
		<-f.released
		return
	}
	f.release, f.released = make(chan struct{}), make(chan struct{})
	stopped := make(chan struct{})
	go func() {
		// The tracer is this thread. It is never unlocked, so it ends here, which lets go of any thread that never stopped.
		runtime.LockOSThread()
		threads := stopAll()
		close(stopped)
		<-f.release
		for _, thread := range threads {
			signal, _ := stopOf(thread)
			ptrace(syscall.PTRACE_DETACH, thread, signal)
		}
		close(f.released)
	}()
	<-stopped
}

func stopAll() (traced []int) {
	seen := map[int]bool{}
	for {
		// Listed again until none is new, since those that still ran may have made more.
		var fresh []int
		for _, thread := range otherThreads() {
			if !seen[thread] && ptrace(ptraceSeize, thread, 0) == nil {
				ptrace(ptraceInterrupt, thread, 0)
				fresh = append(fresh, thread)
			}
			seen[thread] = true
		}
		if len(fresh) == 0 {
			return traced
		}
		awaitStop(fresh)
		traced = append(traced, fresh...)
	}
}

func otherThreads() (threads []int) {
	for _, pid := range otherPids() {
		paths, _ := filepath.Glob("/proc/" + strconv.Itoa(pid) + "/task/*")
		for _, path := range paths {
			if thread, err := strconv.Atoi(filepath.Base(path)); err == nil {
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

func awaitStop(threads []int) {
	deadline := time.Now().Add(stopPatience)
	for _, thread := range threads {
		for _, stopped := stopOf(thread); !stopped && !readTask(thread).hasEnded() && time.Now().Before(deadline); _, stopped = stopOf(thread) {
			time.Sleep(200 * time.Microsecond)
		}
	}
}

// stopOf says whether a thread has stopped, and gives the signal that it was about to get, which it must get afterwards.
func stopOf(thread int) (signal uintptr, stopped bool) {
	var info struct {
		signal, errno, code int32
		_                   [116]byte
	}
	if _, _, errno := syscall.Syscall6(syscall.SYS_PTRACE, syscall.PTRACE_GETSIGINFO, uintptr(thread), 0, uintptr(unsafe.Pointer(&info)), 0, 0); errno != 0 {
		return 0, false
	}
	if info.code>>8 == ptraceEventStop {
		return 0, true
	}
	return uintptr(info.signal), true
}

func ptrace(request uintptr, thread int, data uintptr) error {
	if _, _, errno := syscall.Syscall6(syscall.SYS_PTRACE, request, uintptr(thread), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
