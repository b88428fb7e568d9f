package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

var placeholder, _ = os.Open(os.DevNull)

// launch reports the pid once the jailed program and any helper have replaced `enter`, and returns when they have exited.
func launch(spec jailSpec, output io.Writer, started func(pid int)) error {
	programs, err := startWithHelper(spec, output)
	if err == nil {
		started(programs[0].Process.Pid)
	} else if len(programs) > 0 {
		programs[0].Process.Kill()
	}
	// The helper first, since the PID 1 of a namespace can't be reaped before all else in it.
	for i := len(programs) - 1; i >= 0; i-- {
		if exit := programs[i].Wait(); i == 0 && exit != exec.ErrWaitDelay {
			err = cmp.Or(err, exit)
		}
	}
	return err
}

// startWithHelper gives those that have started, also when it fails.
func startWithHelper(spec jailSpec, output io.Writer) ([]*exec.Cmd, error) {
	exports, err := openExports(spec.Exports)
	defer func() {
		for _, file := range exports {
			file.Close()
		}
	}()
	if err != nil {
		return nil, err
	}
	program, err := startJailed(spec, exports, output)
	if err != nil {
		return nil, err
	}
	programs := []*exec.Cmd{program}
	if spec.Helper == nil {
		return programs, nil
	}
	spec.Helper.Serves = len(exports)
	err = onOwnThread(func() error {
		// In the program's PID namespace, the helper ends with it, also while there is no node agent.
		if err := joinNamespace(fmt.Sprintf("/proc/%d/ns/pid", program.Process.Pid), syscall.CLONE_NEWPID); err != nil {
			return err
		}
		helper, err := startJailed(*spec.Helper, exports, output)
		if err == nil {
			programs = append(programs, helper)
		}
		return err
	})
	return programs, err
}

func startJailed(spec jailSpec, exports []*os.File, output io.Writer) (*exec.Cmd, error) {
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	status, statusWriter, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer status.Close()
	defer statusWriter.Close()
	cmd := exec.Command("/proc/self/exe", "enter")
	cmd.Env = []string{"GOMAXPROCS=1", "GOTRACEBACK=none"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = bytes.NewReader(text), output, output, []*os.File{statusWriter}
	// These hold the numbers that the program's descriptors will get. Go's runtime would otherwise take them for its poller,
	// and die if it looked at that between their being replaced and the exec.
	for range spec.descriptors() - 1 {
		cmd.ExtraFiles = append(cmd.ExtraFiles, placeholder)
	}
	cmd.ExtraFiles = append(cmd.ExtraFiles, exports...)
	// A container outlives runc and keeps its stderr, so the end of that is not worth waiting for.
	cmd.WaitDelay = time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: syscall.CLONE_NEWNS}
	if spec.Confine != nil {
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWNET | syscall.CLONE_NEWIPC | syscall.CLONE_NEWUTS
		if spec.Serves == 0 {
			cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWPID
		}
		if dir := spec.Confine.UnifiedCgroup; dir != "" {
			cgroup, err := os.Open(dir)
			if err != nil {
				return nil, err
			}
			defer cgroup.Close()
			cmd.SysProcAttr.UseCgroupFD, cmd.SysProcAttr.CgroupFD = true, int(cgroup.Fd())
		}
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	statusWriter.Close()
	// The pipe closes at the exec, and carries a byte first only if everything before that went well.
	if said, _ := io.ReadAll(status); len(said) == 0 {
		return nil, cmp.Or(cmd.Wait(), errors.New("it ended before its program started"))
	}
	return cmd, nil
}
