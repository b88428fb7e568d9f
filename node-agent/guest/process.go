package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	timeoutExitCode = 124
	maxSummaryBytes = 256
)

// longAgo is a deadline that ends a wait at once.
var longAgo = time.Unix(1, 0)

type exitStatus struct {
	ExitCode   int   `json:"exitCode"`
	Signal     int   `json:"signal"`
	TimedOut   bool  `json:"timedOut"`
	OomKilled  bool  `json:"oomKilled"`
	DurationMs int64 `json:"durationMs"`
	StateLost  bool  `json:"stateLost,omitempty"`
	// A cell's timeout or an interrupt came before its turn did.
	NeverRan bool `json:"neverRan,omitempty"`
	// Which cell of its interpreter it was, from 1.
	Ordinal int `json:"ordinal,omitempty"`
}

type processInfo struct {
	ID          string      `json:"id"`
	Pid         int         `json:"pid"`
	Command     string      `json:"command"`
	StartedAtMs int64       `json:"startedAtMs"`
	OutputBytes int64       `json:"outputBytes"`
	Terminal    bool        `json:"pty"`
	Exit        *exitStatus `json:"exit"`
	Note        string      `json:"note,omitempty"`
}

// process is a command that was started. It belongs to the sandbox, not to the call that started it.
type process struct {
	id, summary     string
	pid             int
	started         time.Time
	group           *commandGroup
	note            string
	paced, lossless bool
	terminal        bool
	keepAwake       bool
	// A cell has no process of its own, and may fail before it runs.
	isCell  bool
	failure error
	// Says that a cell is to be interrupted, whether it runs or waits.
	interrupts chan struct{}
	stdin      *stdinPipe   // nil unless it was asked for
	users      atomic.Int32 // calls that are reading it

	// Held while signalling, so that the group can't pass to another command meanwhile.
	signalling sync.Mutex
	reaped     bool
	timedOut   bool

	mutex        sync.Mutex
	changed      chan struct{} // closed and replaced whenever the fields below change
	log          outputLog
	backpressure bool
	readers      int
	readUpTo     int64
	draining     bool
	exit         *exitStatus
	finished     chan struct{}
}

func newProcess(id, summary string) *process {
	summary = strings.Clone(summary[:min(len(summary), maxSummaryBytes)])
	return &process{id: id, summary: summary, started: time.Now(), changed: make(chan struct{}), finished: make(chan struct{})}
}

func startProcess(c command, cgroups *cgroupTree, spawner *spawner) (*process, error) {
	plan, err := c.plan()
	if err != nil {
		return nil, err
	}
	p := newProcess(c.ID, c.Cmd+strings.Join(c.Argv, " "))
	p.paced, p.lossless, p.note = c.Backpressure || c.Lossless, c.Lossless, c.Note
	p.backpressure, p.terminal, p.keepAwake = p.paced, c.Pty != nil, c.KeepAwake
	var stdio stdio
	if p.terminal {
		stdio, err = openTerminal(*c.Pty, plan.credential)
	} else {
		stdio, err = openPipes(c.OpenStdin || len(c.Stdin) > 0, plan.credential)
	}
	if err != nil {
		return nil, err
	}
	defer stdio.closeChildEnds()
	if p.group, err = cgroups.acquire(); err != nil {
		stdio.closeOwnEnds()
		return nil, err
	}
	oomKills := p.group.oomKills()
	attributes := plan.attributes(stdio.child)
	attributes.Sys.Setctty = p.terminal
	pid, exited, err := spawner.start(p.group, plan.program, plan.argv, attributes)
	if err != nil {
		stdio.closeOwnEnds()
		p.group.release()
		return p.failToStart(plan.argv[0], err)
	}
	p.pid = pid
	if stdio.stdin != nil {
		p.stdin = newStdinPipe(stdio.stdin, c.Stdin, c.OpenStdin || p.terminal)
	}
	go p.supervise(exited, stdio.outputs, time.Duration(c.TimeoutMs)*time.Millisecond, oomKills)
	return p, nil
}

func (p *process) failToStart(program string, err error) (*process, error) {
	code := shellExitCode(err)
	if err == syscall.EAGAIN || err == syscall.ENOMEM {
		return nil, faultf("sandbox_busy", "The sandbox has no room for another process (%v). End some, or let them finish.", err)
	}
	if code == 0 {
		return nil, err
	}
	if err == syscall.ENOENT {
		err = errors.New("command not found")
	}
	p.reaped = true
	p.record(1, fmt.Appendf(nil, "%.1024s: %v\n", program, err))
	p.finish(exitStatus{ExitCode: code})
	return p, nil
}

func (p *process) supervise(exited <-chan syscall.WaitStatus, outputs []*os.File, timeout time.Duration, oomKills int) {
	var drained sync.WaitGroup
	for source, pipe := range outputs {
		drained.Add(1)
		go p.pump(source, pipe, drained.Done)
	}
	if timeout > 0 {
		defer time.AfterFunc(timeout, func() { p.signal(syscall.SIGKILL, true) }).Stop()
	}
	status := <-exited
	exit := exitStatus{ExitCode: status.ExitStatus(), DurationMs: time.Since(p.started).Milliseconds()}
	p.signalling.Lock()
	p.reaped, exit.TimedOut = true, p.timedOut
	p.signalling.Unlock()
	if status.Signaled() {
		exit.Signal = int(status.Signal())
		exit.ExitCode = 128 + exit.Signal
	}
	if exit.TimedOut {
		exit.ExitCode = timeoutExitCode
	}
	exit.OomKilled = p.group.oomKills() > oomKills
	p.group.release()
	p.stdin.close()

	// The command ends with its main process, even if children still hold its pipes.
	p.update(func() { p.draining = true })
	for _, pipe := range outputs {
		pipe.SetReadDeadline(longAgo)
	}
	drained.Wait()
	p.finish(exit)
}

func (p *process) finish(exit exitStatus) {
	p.update(func() { p.exit = &exit })
	close(p.finished)
}

func (p *process) hasFinished() bool {
	select {
	case <-p.finished:
		return true
	default:
		return false
	}
}

func (p *process) update(change func()) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}

// await returns once ready, which runs under the lock, is true.
func (p *process) await(ctx context.Context, ready func() bool) error {
	for {
		p.mutex.Lock()
		done, changed := ready(), p.changed
		p.mutex.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// signal reaches the process group, as a terminal's would. SIGKILL reaches every descendant.
func (p *process) signal(signal syscall.Signal, timedOut bool) {
	p.signalling.Lock()
	defer p.signalling.Unlock()
	if p.reaped {
		return
	}
	p.timedOut = p.timedOut || timedOut
	syscall.Kill(-p.pid, signal)
	if signal == syscall.SIGKILL {
		p.group.killAll()
	}
}

func (p *process) info() processInfo {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return processInfo{p.id, p.pid, p.summary, p.started.UnixMilli(), p.log.end, p.terminal, p.exit, ""}
}
