package main

import (
	"maps"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// How long a cell has to heed the interrupt that its timeout sends, before its interpreter is killed.
	interruptGrace  = 5 * time.Second
	abandonTries    = 5
	abandonInterval = 2 * time.Second
)

// contextSpec says how to start a context's interpreter, again and again if need be.
type contextSpec struct {
	ID       string
	Language string
	Launch   command
}

// codeContext runs cells one at a time, in the order in which they came.
type codeContext struct {
	spec      contextSpec
	processes *processTable
	turn      chan struct{}
	// The cell that has the turn.
	running atomic.Pointer[process]
	// The variables that a copy of the guest was given. It needs no lock, which a frozen guest might be holding.
	news atomic.Pointer[map[string]string]

	mutex   sync.Mutex
	current *interpreter
	// Whether a user's code has run in the current interpreter, so that its end loses something.
	used    bool
	deleted bool
}

type cellRequest struct {
	ID, Fingerprint string
	ContextID       string
	// Given for a language's default context, which is made on first use.
	Language string
	Launch   *command
	// Asks for a new interpreter in place of one that was started ahead and has run no user's code.
	Fresh bool
	Code  string
	// For this cell alone.
	Env       map[string]string
	TimeoutMs int64
	// The host's own cell, which warms an interpreter up.
	Forget bool
	Offset int64
	Follow bool
	// Results are also sent as they come.
	StreamResults bool
}

func newCodeContext(spec contextSpec, processes *processTable) *codeContext {
	return &codeContext{spec: spec, processes: processes, turn: make(chan struct{}, 1)}
}

// ready needs the turn. It says whether an interpreter that held state has ended since its last cell.
func (c *codeContext) ready() (in *interpreter, lost bool, err error) {
	c.mutex.Lock()
	if c.deleted {
		c.mutex.Unlock()
		return nil, false, errNoContext(c.spec.ID)
	}
	if in = c.current; in != nil && !in.hasEnded() {
		c.mutex.Unlock()
		return in, false, nil
	}
	lost, c.used = c.used, false
	in, err = startInterpreter(c.spec.Launch, c.processes.cgroups, c.processes.spawner)
	c.current = in
	c.mutex.Unlock()
	if err == nil {
		err = in.awaitStart()
	}
	return in, lost, err
}

func (c *codeContext) start() error {
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	_, _, err := c.ready()
	return err
}

// run counts the wait for its turn against a cell's timeout, but not the start of an interpreter for it.
func (c *codeContext) run(cell *process, request cellRequest) {
	timeout := time.Duration(request.TimeoutMs) * time.Millisecond
	neverRan := func(timedOut bool) {
		cell.finish(exitStatus{ExitCode: 1, NeverRan: true, TimedOut: timedOut, DurationMs: time.Since(cell.started).Milliseconds()})
	}
	select {
	case c.turn <- struct{}{}:
	case <-cell.interrupts:
		neverRan(false)
		return
	case <-time.After(timeout):
		neverRan(true)
		return
	}
	defer func() { <-c.turn }()
	timeout -= time.Since(cell.started)
	c.running.Store(cell)
	defer c.running.Store(nil)
	if request.Launch != nil {
		c.adopt(*request.Launch, request.Fresh)
	}
	c.takeNews()
	in, lost, err := c.ready()
	if err != nil {
		cell.failure = err
		cell.finish(exitStatus{ExitCode: 1})
		return
	}
	c.mutex.Lock()
	interrupted := len(cell.interrupts) > 0
	c.used = c.used || !(request.Forget || interrupted)
	c.mutex.Unlock()
	if interrupted {
		cell.finish(exitStatus{ExitCode: 1, NeverRan: true, StateLost: lost})
		return
	}

	env := map[string]string{}
	maps.Copy(env, c.spec.Launch.Env)
	maps.Copy(env, request.Env)
	if !request.Forget {
		in.cells++
	}
	started, ended := time.Now(), make(chan bool)
	go func() { ended <- in.run(cell, request.Code, env) }()
	survived, timedOut := awaitCell(in, cell, ended, timeout)

	c.mutex.Lock()
	c.used = c.used && survived
	c.mutex.Unlock()
	exit := exitStatus{Ordinal: in.cells, TimedOut: timedOut, StateLost: lost || !survived, DurationMs: time.Since(started).Milliseconds()}
	if !survived {
		exit.ExitCode, exit.OomKilled = 1, in.oomKilled
	}
	cell.finish(exit)
}

func awaitCell(in *interpreter, cell *process, ended <-chan bool, timeout time.Duration) (survived, timedOut bool) {
	for late, stuck := time.After(timeout), time.After(timeout+interruptGrace); ; {
		select {
		case survived = <-ended:
			return survived, timedOut
		case <-cell.interrupts:
			in.signal(syscall.SIGINT)
		case <-late:
			timedOut = true
			in.signal(syscall.SIGINT)
		case <-stuck:
			in.kill()
		}
	}
}

func (cell *process) interrupt() {
	select {
	case cell.interrupts <- struct{}{}:
	default:
	}
}

// abandon interrupts a cell more than once if need be, since an interpreter that has yet to begin the cell ignores that.
func (cell *process) abandon() {
	for range abandonTries {
		cell.interrupt()
		select {
		case <-cell.finished:
			return
		case <-time.After(abandonInterval):
		}
	}
}

// adopt needs the turn. An interpreter that was started ahead knew nothing of the sandbox's variables.
func (c *codeContext) adopt(launch command, fresh bool) {
	c.mutex.Lock()
	stale := fresh && !c.used && !maps.Equal(launch.Env, c.spec.Launch.Env)
	c.spec.Launch = launch
	c.mutex.Unlock()
	if stale {
		c.stop(false)
	}
}

// takeNews needs the turn. An interpreter that is sent KILNBOX_SANDBOX_ID also reseeds.
func (c *codeContext) takeNews() {
	news := c.news.Swap(nil)
	if news == nil {
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.spec.Launch.Env = maps.Clone(c.spec.Launch.Env)
	maps.Copy(c.spec.Launch.Env, *news)
	if c.current != nil {
		c.current.env = maps.Clone(c.current.env)
		for name := range *news {
			delete(c.current.env, name)
		}
	}
}

func (c *codeContext) interrupt() {
	if cell := c.running.Load(); cell != nil {
		cell.interrupt()
	}
}

// stop ends the interpreter on purpose, so the next cell isn't told that state was lost.
func (c *codeContext) stop(forGood bool) {
	c.mutex.Lock()
	in := c.current
	c.current, c.used, c.deleted = nil, false, c.deleted || forGood
	c.mutex.Unlock()
	if in != nil {
		in.kill()
		<-in.exited
	}
}
