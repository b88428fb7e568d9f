package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	maxOutputBytes = 16 << 10
	sysSetns       = 308
	// Enough to save the largest guest's memory to a slow disk.
	commandTimeout = 30 * time.Minute
)

// Forking the agent itself would stall its event loop for milliseconds each time, so it asks this small process to.
type request struct {
	ID     int
	Run    *runRequest
	Launch *jailSpec
	// One of the agent's descriptors.
	DestinationOf *int
}

type runRequest struct {
	Argv  []string
	Stdin string
	// The network namespace of a sandbox, which the program gets as descriptor 3, or runs in.
	Network *struct {
		Pid    int
		Cgroup string
		Enter  bool
	}
}

// A run gets one reply. A launch gets one when its program has started, and another when that exits.
type reply struct {
	ID       int    `json:"id"`
	Pid      int    `json:"pid,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
	Output   string `json:"output"`
}

// tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	bytes []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.bytes = append(t.bytes, data...)
	t.bytes = t.bytes[max(0, len(t.bytes)-maxOutputBytes):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.bytes)
}

func serve() error {
	if err := raiseOOMScore(helperOOMScore); err != nil {
		return err
	}
	var mutex sync.Mutex
	out := json.NewEncoder(os.Stdout)
	send := func(r reply) {
		mutex.Lock()
		defer mutex.Unlock()
		out.Encode(r)
	}
	for in := json.NewDecoder(os.Stdin); ; {
		var r request
		if err := in.Decode(&r); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		go func() {
			var output tail
			var err error
			if r.Launch != nil {
				err = launch(*r.Launch, &output, func(pid int) { send(reply{ID: r.ID, Pid: pid}) })
			} else if r.DestinationOf != nil {
				err = printDestination(*r.DestinationOf, &output)
			} else {
				err = run(*r.Run, &output)
			}
			code := 0
			if err != nil {
				code = 1
				fmt.Fprint(&output, err)
			}
			send(reply{ID: r.ID, ExitCode: &code, Output: output.String()})
		}()
	}
}

func run(r runRequest, output io.Writer) error {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, r.Argv[0], r.Argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(r.Stdin), output, output
	if r.Network == nil {
		return cmd.Run()
	}
	namespace, err := openNetwork(r.Network.Pid, r.Network.Cgroup)
	if err != nil {
		return err
	}
	defer namespace.Close()
	cmd.ExtraFiles = []*os.File{namespace}
	if r.Network.Enter {
		// Never unlocked, so that the thread ends with this request.
		runtime.LockOSThread()
		if _, _, errno := syscall.RawSyscall(sysSetns, namespace.Fd(), syscall.CLONE_NEWNET, 0); errno != 0 {
			return errno
		}
	}
	return cmd.Run()
}

// openNetwork checks that the pid is still the sandbox's, or a reused one could have us configure the host's network.
func openNetwork(pid int, cgroup string) (*os.File, error) {
	namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/net", pid))
	if err != nil {
		return nil, err
	}
	if groups, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cgroup", pid)); !bytes.Contains(groups, []byte("/"+cgroup)) {
		namespace.Close()
		return nil, fmt.Errorf("process %d is no longer in cgroup %s", pid, cgroup)
	}
	return namespace, nil
}
