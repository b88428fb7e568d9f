package main

import (
	"bufio"
	"context"
	"encoding/binary"
	"io"
	"sync"
)

// link is the one byte stream to the host. It carries one session after another.
type link struct {
	mutex  sync.Mutex
	out    io.Writer
	buffer []byte
}

// session lasts from one hello to the next. Streams die with it; processes don't.
type session struct {
	link       *link
	tag        uint32
	ctx        context.Context
	mutex      sync.Mutex
	streams    map[uint32]*stream
	lastOpened uint32
}

func serveLink(conn io.ReadWriter, handle func(*stream) error) error {
	in := bufio.NewReaderSize(conn, maxFrameBytes)
	l := &link{out: conn}
	for {
		hello, err := readHello(in)
		if err != nil {
			return err
		}
		l.mutex.Lock()
		_, err = conn.Write(hello)
		l.mutex.Unlock()
		if err != nil {
			return err
		}
		if err := l.serveSession(in, binary.BigEndian.Uint32(hello[len(helloMagic):]), handle); err != errOutOfStep {
			return err
		}
	}
}

func (l *link) serveSession(in *bufio.Reader, tag uint32, handle func(*stream) error) error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	s := &session{link: l, tag: tag, ctx: ctx, streams: map[uint32]*stream{}}
	for {
		f, err := readFrame(in, tag)
		if err != nil {
			return err
		}
		if st := s.streamFor(f.stream, handle); st != nil {
			st.deliver(f)
		}
	}
}

// streamFor opens a stream on the first sight of its number, and returns nil for one that has ended.
func (s *session) streamFor(id uint32, handle func(*stream) error) *stream {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if id <= s.lastOpened {
		return s.streams[id]
	}
	s.lastOpened = id
	st := newStream(s, id)
	s.streams[id] = st
	go func() {
		st.finish(handle(st))
		s.mutex.Lock()
		delete(s.streams, id)
		s.mutex.Unlock()
	}()
	return st
}

func (s *session) write(frames ...frame) error {
	l := s.link
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// Checked under the lock, so that no frame of an old session can follow the next one's hello.
	if err := s.ctx.Err(); err != nil {
		return err
	}
	l.buffer = l.buffer[:0]
	for _, f := range frames {
		l.buffer = appendFrame(l.buffer, s.tag, f)
	}
	_, err := l.out.Write(l.buffer)
	return err
}
