package main

import (
	"context"
	"errors"
	"math"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

// With backpressure, a process may run this far ahead of its furthest reader.
const maxUnreadBytes = 128 << 10

var pumpBuffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// pump copies a pipe into the log until the process has ended, and then what the pipe held at that moment.
func (p *process) pump(source int, pipe *os.File, drained func()) {
	defer pipe.Close()
	buffer := pumpBuffers.Get().(*[chunkBytes]byte)
	defer pumpBuffers.Put(buffer)
	var err error
	for err == nil {
		p.await(context.Background(), func() bool { return !p.backpressure || p.draining || p.log.end-p.readUpTo < maxUnreadBytes })
		var n int
		n, err = pipe.Read(buffer[:])
		p.record(source, buffer[:n])
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		drained()
		return
	}
	pipe.SetReadDeadline(time.Time{})
	withFd(pipe, func(fd uintptr) {
		left := terminalBufferBytes
		if !p.terminal {
			left = pendingBytes(fd)
		}
		readUpTo(fd, left, buffer[:], func(data []byte) { p.record(source, data) })
	})
	drained()
	// Children that live on would die of SIGPIPE if no one read. A terminal hangs up on them instead, as terminals do.
	for err = nil; err == nil && !p.terminal; {
		_, err = pipe.Read(buffer[:])
	}
}

func pendingBytes(fd uintptr) int {
	var count int32
	ioctl(fd, syscall.TIOCINQ, unsafe.Pointer(&count))
	return int(count)
}

// readUpTo reads at most limit bytes, and never waits for any.
func readUpTo(fd uintptr, limit int, buffer []byte, take func([]byte)) {
	for limit > 0 {
		n, err := syscall.Read(int(fd), buffer[:min(limit, len(buffer))])
		if n <= 0 && err != syscall.EINTR {
			return
		}
		take(buffer[:max(n, 0)])
		limit -= max(n, 0)
	}
}

func (p *process) record(source int, data []byte) {
	if len(data) == 0 {
		return
	}
	p.update(func() {
		keepFrom := int64(math.MaxInt64)
		if p.backpressure {
			keepFrom = p.readUpTo
		}
		p.log.append(source, data, keepFrom)
	})
}
