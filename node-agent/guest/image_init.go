package main

import (
	"fmt"
	"io"
	"os"
	"syscall"
)

const (
	besideInit          = "beside-init"
	setUpFd             = 3
	prSetChildSubreaper = 36
)

// yieldTo starts this agent again as a child, and becomes the image's init once that has been set up. An init such as systemd
// works only as the real PID 1.
func yieldTo(init string) error {
	waiting, done, err := os.Pipe()
	if err != nil {
		return err
	}
	attributes := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{0, 1, 2, done.Fd()}, Sys: &syscall.SysProcAttr{Setsid: true}}
	if _, err := syscall.ForkExec("/proc/self/exe", []string{"kilnbox-guest", besideInit}, attributes); err != nil {
		return err
	}
	done.Close()
	if _, err := io.Copy(io.Discard, waiting); err != nil {
		return err
	}
	return fmt.Errorf("start %s: %w", init, syscall.Exec(init, []string{init}, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin"}))
}

// serveBesideInit still reaps the orphans of its own commands.
func serveBesideInit() error {
	syscall.CloseOnExec(setUpFd)
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, prSetChildSubreaper, 1, 0); errno != 0 {
		return errno
	}
	options, err := readBootOptions()
	if err != nil {
		return err
	}
	return serveHost(options, os.NewFile(setUpFd, "set up"))
}
