package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// stream is one call from the host. Its own window bounds what either side may have in flight, so the session's reader
// never waits for a handler, and a stalled call holds up no other.
type stream struct {
	session *session
	id      uint32
	ctx     context.Context
	cancel  context.CancelFunc

	mutex   sync.Mutex
	changed *sync.Cond
	inbox   []frame
	credit  int

	// Touched by the handler alone, which may have one goroutine read while another writes.
	consumed int
	unread   []byte
	held     []frame
}

func newStream(s *session, id uint32) *stream {
	st := &stream{session: s, id: id, credit: windowBytes}
	st.ctx, st.cancel = context.WithCancel(s.ctx)
	st.changed = sync.NewCond(&st.mutex)
	context.AfterFunc(st.ctx, func() {
		st.mutex.Lock()
		defer st.mutex.Unlock()
		st.changed.Broadcast()
	})
	return st
}

func (st *stream) deliver(f frame) {
	st.mutex.Lock()
	defer st.mutex.Unlock()
	switch {
	case f.kind == frameReset:
		st.cancel()
	case f.kind == frameCredit && len(f.payload) == 4:
		st.credit += int(binary.BigEndian.Uint32(f.payload))
	default:
		st.inbox = append(st.inbox, f)
	}
	st.changed.Broadcast()
}

func (st *stream) next() (frame, error) {
	st.mutex.Lock()
	for len(st.inbox) == 0 && st.ctx.Err() == nil {
		st.changed.Wait()
	}
	if err := st.ctx.Err(); err != nil {
		st.mutex.Unlock()
		return frame{}, err
	}
	f := st.inbox[0]
	if f.kind == frameEnd {
		st.mutex.Unlock()
		return frame{}, io.EOF
	}
	st.inbox[0] = frame{}
	st.inbox = st.inbox[1:]
	st.mutex.Unlock()

	if st.consumed += len(f.payload) + frameCost; st.consumed < windowBytes/4 {
		return f, nil
	}
	credit := binary.BigEndian.AppendUint32(nil, uint32(st.consumed))
	st.consumed = 0
	return f, st.session.write(frame{frameCredit, st.id, credit})
}

func (st *stream) readMessage() ([]byte, error) {
	var message []byte
	for {
		f, err := st.next()
		if err != nil {
			return nil, err
		}
		message = append(message, f.payload...)
		switch f.kind {
		case frameMessage:
			return message, nil
		case framePart:
		default:
			return nil, errors.New("expected a message")
		}
	}
}

// Read gives the data that follows the request. It returns io.EOF only if the host said that there is no more.
func (st *stream) Read(buffer []byte) (int, error) {
	for len(st.unread) == 0 {
		f, err := st.next()
		if err != nil {
			return 0, err
		}
		st.unread = f.payload
	}
	n := copy(buffer, st.unread)
	st.unread = st.unread[n:]
	return n, nil
}

// queue spends credit on a frame and holds it for the next flush: a write to a microVM's port is an exit to the host, so
// a short answer should take only one. The payload must stay unchanged until then.
func (st *stream) queue(kind frameKind, payload []byte) error {
	cost := len(payload) + frameCost
	st.mutex.Lock()
	short := st.credit < cost
	st.mutex.Unlock()
	if short || cost > maxPayloadBytes/4 {
		if err := st.flush(); err != nil {
			return err
		}
	}
	st.mutex.Lock()
	defer st.mutex.Unlock()
	for st.credit < cost && st.ctx.Err() == nil {
		st.changed.Wait()
	}
	st.credit -= cost
	st.held = append(st.held, frame{kind, st.id, payload})
	return st.ctx.Err()
}

func (st *stream) flush() error {
	if len(st.held) == 0 {
		return nil
	}
	frames := st.held
	st.held = nil
	return st.session.write(frames...)
}

func (st *stream) queueMessage(value any) error {
	text, err := json.Marshal(value)
	for ; err == nil && len(text) > maxPayloadBytes; text = text[maxPayloadBytes:] {
		err = st.queue(framePart, text[:maxPayloadBytes])
	}
	if err != nil {
		return err
	}
	return st.queue(frameMessage, text)
}

// Write sends data at once.
func (st *stream) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		size := min(len(rest), maxPayloadBytes)
		if err := st.queue(frameData, rest[:size]); err != nil {
			return 0, err
		}
		rest = rest[size:]
	}
	return len(data), st.flush()
}

func (st *stream) finish(err error) {
	defer st.cancel()
	if st.ctx.Err() != nil {
		return
	}
	last := frame{kind: frameEnd, stream: st.id}
	if err != nil {
		last.kind = frameReset
		last.payload, _ = json.Marshal(describe(err))
	}
	st.held = append(st.held, last)
	st.flush()
}
