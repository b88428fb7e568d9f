package main

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"sync"
	"syscall"
	"time"
)

const interpreterStartTimeout = 5 * time.Minute

// interpreter is one process that runs cells. It reads its own program from stdin, and then uses descriptor 3:
//
//	to it     for each cell: variables, each as NAME=VALUE, or NAME to unset, and a NUL; a NUL; the code; a NUL
//	from it   for each cell: a line of JSON for each result, then an empty line. An empty line also says that it has started
//
// What it and its children print goes to its stdout and stderr, and so to the cell that is running.
type interpreter struct {
	pid     int
	cells   int
	env     map[string]string
	group   *commandGroup
	control *os.File
	lines   *bufio.Reader
	outputs []*os.File
	exited  chan struct{}
	// Holds what it prints while it starts.
	start *process

	// Held for each read of an output, so that a cell's end can come after all that was written before it.
	mutex sync.Mutex
	cell  *process

	signalling sync.Mutex
	reaped     bool
	oomKills   int
	oomKilled  bool
}

func startInterpreter(c command, cgroups *cgroupTree, spawner *spawner) (*interpreter, error) {
	plan, err := c.plan()
	if err != nil {
		return nil, err
	}
	stdio, err := openPipes(true, plan.credential)
	if err != nil {
		return nil, err
	}
	defer stdio.closeChildEnds()
	start := newProcess("", "")
	in := &interpreter{env: c.Env, outputs: stdio.outputs, exited: make(chan struct{}), start: start, cell: start}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		stdio.closeOwnEnds()
		return nil, err
	}
	syscall.SetNonblock(ends[0], true)
	in.control, stdio.child = os.NewFile(uintptr(ends[0]), "control"), append(stdio.child, uintptr(ends[1]))
	in.lines = bufio.NewReader(in.control)

	var exited <-chan syscall.WaitStatus
	if in.group, err = cgroups.acquire(); err == nil {
		in.oomKills = in.group.oomKills()
		if in.pid, exited, err = spawner.start(in.group, plan.program, plan.argv, plan.attributes(stdio.child)); err != nil {
			in.group.release()
		}
	}
	if err != nil {
		stdio.closeOwnEnds()
		in.control.Close()
		if shellExitCode(err) != 0 {
			return nil, faultf("unsupported", "This sandbox can't run %s (%v). Install it, or use another language.", plan.argv[0], err)
		}
		return nil, faultf("sandbox_busy", "The sandbox has no room for another interpreter (%v). End some processes.", err)
	}
	newStdinPipe(stdio.stdin, c.Stdin, false)
	for source := range in.outputs {
		go in.pump(source)
	}
	go in.supervise(exited)
	return in, nil
}

// awaitStart returns once the interpreter is ready for a cell. If it isn't, the error has the end of what it printed.
func (in *interpreter) awaitStart() error {
	start := in.start
	defer start.update(start.log.discard)
	defer time.AfterFunc(interpreterStartTimeout, in.kill).Stop()
	if in.collect(start, nil) {
		return nil
	}
	var printed []byte
	for _, c, found := start.log.from(0); found; _, c, found = start.log.from(c.end()) {
		printed = append(printed, c.data...)
	}
	printed = bytes.TrimSpace(printed)
	return faultf("unsupported", "The interpreter didn't start. It needs its packages, and enough memory: %s", printed[max(0, len(printed)-500):])
}

func (in *interpreter) supervise(exited <-chan syscall.WaitStatus) {
	<-exited
	in.signalling.Lock()
	in.reaped, in.oomKilled = true, in.group.oomKills() > in.oomKills
	in.signalling.Unlock()
	in.group.killAll()
	in.group.release()
	in.attach(nil)
	for _, file := range append(in.outputs, in.control) {
		file.Close()
	}
	close(in.exited)
}

func (in *interpreter) pump(source int) {
	raw, err := in.outputs[source].SyscallConn()
	for err == nil {
		// Returns after each batch, which is where a close gets its turn.
		err = raw.Read(func(fd uintptr) bool {
			in.mutex.Lock()
			defer in.mutex.Unlock()
			return in.drain(source, fd)
		})
	}
}

// drain needs the mutex. What is printed between cells is dropped.
func (in *interpreter) drain(source int, fd uintptr) bool {
	buffer := pumpBuffers.Get().(*[chunkBytes]byte)
	defer pumpBuffers.Put(buffer)
	pending := pendingBytes(fd)
	readUpTo(fd, pending, buffer[:], func(data []byte) {
		if in.cell != nil {
			in.cell.record(source, data)
		}
	})
	return pending > 0
}

// attach gives all that has been printed so far to the last cell, and what follows to this one.
func (in *interpreter) attach(cell *process) {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	for source, pipe := range in.outputs {
		if in.cell != nil {
			withFd(pipe, func(fd uintptr) { in.drain(source, fd) })
		}
	}
	in.cell = cell
}

// run sends a cell, and says whether the interpreter outlived it.
func (in *interpreter) run(cell *process, code string, env map[string]string) bool {
	var request []byte
	// Only those that have changed, since the user's code may have set the others.
	for name, value := range env {
		if known, has := in.env[name]; !has || known != value {
			request = append(request, name+"="+value+"\x00"...)
		}
	}
	for name := range in.env {
		if _, has := env[name]; !has {
			request = append(request, name+"\x00"...)
		}
	}
	in.env = env
	return in.collect(cell, append(append(append(request, 0), code...), 0))
}

func (in *interpreter) collect(cell *process, request []byte) bool {
	in.attach(cell)
	defer in.attach(nil)
	_, err := in.control.Write(request)
	for err == nil {
		var line []byte
		var size int
		if line, size, err = readLine(in.lines, maxResultBytes); err == nil && size == 1 {
			return true
		}
		if err == nil {
			// What was printed before a result stays before it.
			in.attach(cell)
			cell.update(func() { cell.log.addResult(line, size) })
		}
	}
	in.kill()
	<-in.exited
	return false
}

// readLine gives the line's size, and the line itself only if that is within the limit.
func readLine(in *bufio.Reader, limit int) (line []byte, size int, err error) {
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		var part []byte
		part, err = in.ReadSlice('\n')
		if size += len(part); size > limit {
			line = nil
		} else {
			line = append(line, part...)
		}
	}
	if err != nil {
		return nil, size, io.ErrUnexpectedEOF
	}
	return line, size, nil
}

func (in *interpreter) signal(signal syscall.Signal) {
	in.signalling.Lock()
	defer in.signalling.Unlock()
	if !in.reaped {
		syscall.Kill(-in.pid, signal)
	}
}

func (in *interpreter) kill() { in.signal(syscall.SIGKILL) }

func (in *interpreter) hasEnded() bool {
	in.signalling.Lock()
	defer in.signalling.Unlock()
	return in.reaped
}
