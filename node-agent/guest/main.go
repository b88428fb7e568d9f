// Command guest is PID 1 of every sandbox. It holds mechanisms only: the host decides what runs, as whom and for how long.
package main

import (
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
)

// Threads get moved between cgroups and change identity. Pinning main keeps that away from the thread-group leader,
// which is the one that the kernel charges memory to.
func init() { runtime.LockOSThread() }

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "kilnbox-guest:", err)
		os.Exit(1)
	}
}

func run() error {
	mode := ""
	if len(os.Args) > 1 {
		mode = os.Args[1]
	}
	if mode == prepareMode && len(os.Args) == 5 {
		return prepareContainer(os.Args[2], os.Args[3], os.Args[4])
	}
	if mode == sftpMode {
		return serveSFTP()
	}
	if os.Getpid() != 1 && (mode != besideInit || os.Getppid() != 1) {
		return fmt.Errorf("this program runs only as PID 1 of a sandbox")
	}
	debug.SetMemoryLimit(reservedBytes)
	runtime.GOMAXPROCS(min(runtime.NumCPU(), 2))
	// Catching every signal keeps `kill 1` harmless. Ignoring them instead would be inherited by children.
	signal.Notify(make(chan os.Signal, 1))
	// Root in a container may then neither read our memory nor borrow our descriptors.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return errno
	}
	syscall.Umask(0o022)
	switch mode {
	case "container":
		return serveContainer(os.Args[2:])
	case "gvisor":
		return serveGvisor()
	case besideInit:
		return serveBesideInit()
	}
	return serveMicroVM()
}
