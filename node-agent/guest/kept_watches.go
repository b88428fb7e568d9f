package main

import (
	"context"
	"sync"
)

const (
	maxKeptWatches = 64
	maxKeptBytes   = 128 << 10
)

type pollRequest struct {
	watchRequest
	ID, Action string
}

type polled struct {
	Root   string      `json:"root"`
	Events []fileEvent `json:"events"`
}

// keptWatch gathers a watch's events until they are asked for.
type keptWatch struct {
	stop  context.CancelFunc
	ready chan error

	mutex sync.Mutex
	polled
	bytes int
}

type watchTable struct {
	mutex sync.Mutex
	all   map[string]*keptWatch
}

func (w *keptWatch) flush() error { return nil }

func (w *keptWatch) queueMessage(message any) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	switch event := message.(fileEvent); {
	case event.Type == "ready":
		w.Root = event.Path
		w.ready <- nil
	case w.bytes <= maxKeptBytes:
		if w.bytes += len(event.Path) + 32; w.bytes > maxKeptBytes {
			event = fileEvent{"overflow", w.Root}
		}
		w.Events = append(w.Events, event)
	}
	return nil
}

func (w *keptWatch) take() polled {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	taken := polled{w.Root, append([]fileEvent{}, w.Events...)}
	w.Events, w.bytes = nil, 0
	return taken
}

func (t *watchTable) change(request pollRequest) (*keptWatch, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	w := t.all[request.ID]
	switch {
	case w == nil && request.Action != "start":
		return nil, faultf("not_found", "There is no such watch in this sandbox. Start it again.")
	case w == nil && len(t.all) >= maxKeptWatches:
		return nil, faultf("sandbox_busy", "A sandbox may have %d watches that are polled. Stop one.", maxKeptWatches)
	case w == nil:
		ctx, stop := context.WithCancel(context.Background())
		w = &keptWatch{stop: stop, ready: make(chan error, 2)}
		go func() { w.ready <- watch(ctx, w, request.watchRequest) }()
		if err := <-w.ready; err != nil {
			stop()
			return nil, err
		}
		t.all[request.ID] = w
	case request.Action == "stop":
		w.stop()
		delete(t.all, request.ID)
	}
	return w, nil
}

func (a *agent) pollWatch(st *stream, request pollRequest) error {
	w, err := a.watches.change(request)
	if err != nil {
		return err
	}
	if request.Action != "take" {
		return st.queueMessage(polled{Events: []fileEvent{}})
	}
	return st.queueMessage(w.take())
}
