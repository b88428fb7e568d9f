package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"syscall"
	"time"
)

const firstUserID = 1000

// stdio is both ends of a new process's standard streams.
type stdio struct {
	child   []uintptr
	stdin   *os.File
	outputs []*os.File
}

func openPipes(withStdin bool, owner syscall.Credential) (s stdio, err error) {
	defer func() {
		if err != nil {
			s.closeChildEnds()
			s.closeOwnEnds()
		}
	}()
	if withStdin {
		s.stdin, err = s.addPipe(0, owner)
	} else {
		var null int
		if null, err = syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err == nil {
			s.child = append(s.child, uintptr(null))
		}
	}
	for err == nil && len(s.outputs) < 2 {
		var output *os.File
		if output, err = s.addPipe(1, owner); err == nil {
			s.outputs = append(s.outputs, output)
		}
	}
	return s, err
}

// addPipe gives the child one end, which blocks as programs expect, and returns the other, which doesn't.
func (s *stdio) addPipe(childEnd int, owner syscall.Credential) (*os.File, error) {
	var ends [2]int
	if err := syscall.Pipe2(ends[:], syscall.O_CLOEXEC); err != nil {
		return nil, err
	}
	// Opening /dev/stdout opens the pipe anew, perhaps after su. Only a process that holds the pipe can find it.
	if syscall.Fchmod(ends[childEnd], 0o666) != nil {
		// gVisor lets in only root and one other user.
		syscall.Fchown(ends[childEnd], int(cmp.Or(owner.Uid, firstUserID)), -1)
	}
	s.child = append(s.child, uintptr(ends[childEnd]))
	syscall.SetNonblock(ends[1-childEnd], true)
	return os.NewFile(uintptr(ends[1-childEnd]), "pipe"), nil
}

func (s *stdio) closeChildEnds() {
	for _, fd := range s.child {
		syscall.Close(int(fd))
	}
	s.child = nil
}

func (s *stdio) closeOwnEnds() {
	s.stdin.Close()
	for _, output := range s.outputs {
		output.Close()
	}
}

// stdinPipe lets one writer in at a time, so that two calls' bytes never interleave.
type stdinPipe struct {
	file *os.File
	turn chan struct{}
	// How many bytes calls have written. Whoever has the turn owns it.
	written int64
}

// atEnd is the offset of a write that goes after whatever has been written.
const atEnd = -1

var errStdinClosed = faultf("stdin_closed", "The process's stdin is closed. Start it with openStdin, and write before it is closed or the process ends.")

func newStdinPipe(file *os.File, first []byte, keepOpen bool) *stdinPipe {
	pipe := &stdinPipe{file: file, turn: make(chan struct{}, 1)}
	go func() {
		file.Write(first)
		if !keepOpen {
			file.Close()
		}
		pipe.turn <- struct{}{}
	}()
	return pipe
}

// copyFrom leaves out what has been written already, so a write with an offset is safe to repeat.
func (p *stdinPipe) copyFrom(ctx context.Context, source io.Reader, offset int64, thenClose bool) error {
	if p == nil {
		return errStdinClosed
	}
	select {
	case <-p.turn:
	case <-ctx.Done():
		return ctx.Err()
	}
	// A caller that gives up must not leave us stuck in a write to a process that doesn't read.
	interrupted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		p.file.SetWriteDeadline(longAgo)
		close(interrupted)
	})
	defer func() {
		if !stop() {
			<-interrupted
			p.file.SetWriteDeadline(time.Time{})
		}
		p.turn <- struct{}{}
	}()
	if offset > p.written {
		return faultf("invalid_request", "Only %d bytes have been written to stdin. Give that offset, or a lower one.", p.written)
	}
	if offset != atEnd {
		if _, err := io.CopyN(io.Discard, source, p.written-offset); err != nil && err != io.EOF {
			return err
		}
	}
	count, err := io.Copy(struct{ io.Writer }{p.file}, source)
	p.written += count
	if err != nil {
		return errStdinClosed
	}
	if thenClose {
		p.close()
	}
	return nil
}

func (p *stdinPipe) close() {
	if p != nil {
		p.file.Close()
	}
}
