package main

import (
	"encoding/binary"
	"io"
	"strings"
	"syscall"
)

type processRequest struct {
	ID     string
	Offset int64
	Wait   bool
	Close  bool
	Signal syscall.Signal
	Size   terminalSize
}

type execRequest struct {
	command
	// For the host's own commands, which a sandbox's user should not find among theirs.
	Forget bool
}

// exec is start, wait and output in one round trip. What the log dropped meanwhile never crosses the channel.
func (a *agent) exec(st *stream, request execRequest) error {
	if request.Forget {
		defer a.processes.forget(request.ID)
	}
	return a.processes.withStarted(request.command, func(p *process) error {
		if err := waitFor(st, p); err != nil {
			return err
		}
		return sendOutput(st, p, 0, false)
	})
}

func (a *agent) startProcess(st *stream, c command) error {
	return a.processes.withStarted(c, func(p *process) error { return st.queueMessage(p.info()) })
}

func (a *agent) listProcesses(st *stream, _ struct{}) error {
	return st.queueMessage(a.processes.list())
}

func (a *agent) getProcess(st *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		if request.Wait {
			if err := waitFor(st, p); err != nil {
				return err
			}
		}
		return st.queueMessage(p.info())
	})
}

func (a *agent) streamOutput(st *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		info := p.info()
		if request.Offset > info.OutputBytes {
			return faultf("invalid_request", "Process %s has written only %d bytes. Give an offset no greater than that.", p.id, info.OutputBytes)
		}
		if p.lossless {
			p.update(func() { p.readers, p.backpressure, p.readUpTo = p.readers+1, true, max(p.readUpTo, request.Offset) })
			defer p.update(func() { p.readers, p.backpressure = p.readers-1, p.readers > 1 })
		}
		// Said first, so that the caller knows that it is attached however long the process stays silent.
		if err := st.queueMessage(info); err != nil {
			return err
		}
		return sendOutput(st, p, request.Offset, request.Wait)
	})
}

func (a *agent) writeStdin(st *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		if p.terminal && request.Close {
			// A terminal's input can't be closed alone. Ctrl-D is how one says that it has ended.
			return p.stdin.copyFrom(st.ctx, io.MultiReader(st, strings.NewReader("\x04")), false)
		}
		return p.stdin.copyFrom(st.ctx, st, request.Close)
	})
}

func (a *agent) resizeProcess(_ *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		if !p.terminal {
			return faultf("invalid_request", "Process %s has no terminal. Start it with pty.", p.id)
		}
		if p.stdin == nil {
			return errStdinClosed
		}
		return resizeTerminal(p.stdin.file, request.Size)
	})
}

func (a *agent) signalProcess(_ *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		p.signal(request.Signal, false)
		return nil
	})
}

func waitFor(st *stream, p *process) error {
	select {
	case <-p.finished:
		return nil
	case <-st.ctx.Done():
		return st.ctx.Err()
	}
}

// sendOutput sends data frames of source (1 or 2), offset and bytes, and then the process's state.
func sendOutput(st *stream, p *process, offset int64, follow bool) error {
	for until := p.info().OutputBytes; follow || offset < until; {
		var source int
		var next chunk
		var found bool
		ready := func() bool {
			source, next, found = p.log.from(offset)
			return found || p.exit != nil || !follow
		}
		p.mutex.Lock()
		atOnce := ready()
		p.mutex.Unlock()
		if !atOnce {
			if err := st.flush(); err != nil {
				return err
			}
			if err := p.await(st.ctx, ready); err != nil {
				return err
			}
		}
		if !found {
			break
		}
		payload := binary.BigEndian.AppendUint64([]byte{byte(source + 1)}, uint64(next.offset))
		if err := st.queue(frameData, append(payload, next.data...)); err != nil {
			return err
		}
		offset = next.end()
		if p.paced {
			p.update(func() { p.readUpTo = max(p.readUpTo, offset) })
		}
	}
	return st.queueMessage(p.info())
}
