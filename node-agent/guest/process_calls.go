package main

import (
	"bytes"
	"encoding/binary"
	"io"
	"slices"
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
		return sendOutput(st, p, 0, false, nil)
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
		return sendOutput(st, p, request.Offset, request.Wait, nil)
	})
}

func (a *agent) writeStdin(st *stream, request processRequest) error {
	request.Offset = atEnd
	return a.writeStdinAt(st, request)
}

func (a *agent) writeStdinAt(st *stream, request processRequest) error {
	return a.processes.with(request.ID, func(p *process) error {
		if p.terminal && request.Close {
			// A terminal's input can't be closed alone. Ctrl-D is how one says that it has ended.
			return p.stdin.copyFrom(st.ctx, io.MultiReader(st, strings.NewReader("\x04")), request.Offset, false)
		}
		return p.stdin.copyFrom(st.ctx, st, request.Offset, request.Close)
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

// resultCursor is how many of a cell's results have been sent among its output, and how many bytes they had.
type resultCursor struct{ count, bytes int }

// take gives the next result, unless there is output to send that came before it.
func (c *resultCursor) take(log *outputLog, next chunk, isOutputLeft bool) []byte {
	if c == nil || c.count >= len(log.resultOffsets) || (isOutputLeft && next.offset < log.resultOffsets[c.count]) {
		return nil
	}
	rest := log.results[c.bytes:]
	line := rest[:bytes.IndexByte(rest, '\n')+1]
	c.count, c.bytes = c.count+1, c.bytes+len(line)
	return line
}

const resultSource = 3

func sendData(st *stream, source int, offset int64, data []byte) error {
	return st.queue(frameData, append(binary.BigEndian.AppendUint64([]byte{byte(source)}, uint64(offset)), data...))
}

// sendOutput sends data frames of source (1 or 2), offset and bytes, and then the process's state. With a cursor, results go
// among them, as source 3.
func sendOutput(st *stream, p *process, offset int64, follow bool, results *resultCursor) error {
	for until := p.info().OutputBytes; follow || offset < until; {
		var source int
		var next chunk
		var found bool
		var result []byte
		ready := func() bool {
			source, next, found = p.log.from(offset)
			result = results.take(&p.log, next, found)
			return found || result != nil || p.exit != nil || !follow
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
		for part := range slices.Chunk(result, chunkBytes) {
			if err := sendData(st, resultSource, offset, part); err != nil {
				return err
			}
		}
		if result != nil {
			continue
		}
		if !found {
			break
		}
		if err := sendData(st, source+1, next.offset, next.data); err != nil {
			return err
		}
		offset = next.end()
		if p.paced {
			p.update(func() { p.readUpTo = max(p.readUpTo, offset) })
		}
	}
	return st.queueMessage(p.info())
}
