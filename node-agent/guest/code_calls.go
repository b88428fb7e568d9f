package main

import (
	"errors"
	"maps"
	"slices"
	"sync"
)

const (
	maxContexts = 32
)

type contextTable struct {
	mutex sync.Mutex
	all   []*codeContext
}

type contextRequest struct {
	ID, Action string
	// With this, an interrupt is for that cell alone, which may still be waiting.
	CellID string
}

type contextInfo struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Busy     bool   `json:"busy"`
	Cwd      string `json:"cwd"`
}

func errNoContext(id string) error {
	return faultf("context_not_found", "There is no code context %s in this sandbox. List its contexts to see which there are.", id)
}

// obtain finds a context, or makes it if there is a spec.
func (t *contextTable) obtain(id string, spec *contextSpec, processes *processTable) (*codeContext, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if at := slices.IndexFunc(t.all, func(c *codeContext) bool { return c.spec.ID == id }); at >= 0 {
		return t.all[at], nil
	}
	if spec == nil {
		return nil, errNoContext(id)
	}
	if len(t.all) >= maxContexts {
		return nil, faultf("invalid_request", "A sandbox may have %d code contexts. Delete one.", maxContexts)
	}
	t.all = append(t.all, newCodeContext(*spec, processes))
	return t.all[len(t.all)-1], nil
}

func (t *contextTable) remove(c *codeContext) {
	t.mutex.Lock()
	t.all = slices.DeleteFunc(t.all, func(other *codeContext) bool { return other == c })
	t.mutex.Unlock()
	c.stop(true)
}

// copied tells every context that its guest is now a copy of the one that it started in.
func (t *contextTable) copied(env map[string]string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, c := range t.all {
		merged := map[string]string{}
		if earlier := c.news.Load(); earlier != nil {
			maps.Copy(merged, *earlier)
		}
		maps.Copy(merged, env)
		c.news.Store(&merged)
	}
}

func (a *agent) createContext(_ *stream, spec contextSpec) error {
	c, err := a.contexts.obtain(spec.ID, &spec, a.processes)
	if err != nil {
		return err
	}
	if c.spec.Launch.Fingerprint != spec.Launch.Fingerprint {
		return errKeyReused
	}
	if err = c.start(); err != nil {
		a.contexts.remove(c)
	}
	return err
}

func (a *agent) listContexts(st *stream, _ struct{}) error {
	infos := []contextInfo{}
	a.contexts.mutex.Lock()
	for _, c := range a.contexts.all {
		c.mutex.Lock()
		actor, _ := c.spec.Launch.resolve()
		c.mutex.Unlock()
		infos = append(infos, contextInfo{c.spec.ID, c.spec.Language, len(c.turn) > 0, actor.cwd})
	}
	a.contexts.mutex.Unlock()
	return st.queueMessage(infos)
}

func (a *agent) controlContext(_ *stream, request contextRequest) error {
	if request.CellID != "" {
		return a.processes.with(request.CellID, func(cell *process) error {
			go cell.abandon()
			return nil
		})
	}
	c, err := a.contexts.obtain(request.ID, nil, nil)
	if err != nil {
		return err
	}
	switch request.Action {
	case "interrupt":
		c.interrupt()
	case "restart":
		c.stop(false)
		return c.start()
	case "delete":
		a.contexts.remove(c)
	default:
		return faultf("unsupported", "This sandbox's guest agent can't %q a context.", request.Action)
	}
	return nil
}

// runCell keeps a cell as it would a process, so that it has a bounded log, and a repeat joins it from any offset.
func (a *agent) runCell(st *stream, request cellRequest) error {
	if request.Forget {
		defer a.processes.forget(request.ID)
	}
	begin := func() (*process, error) {
		var spec *contextSpec
		if request.Launch != nil {
			spec = &contextSpec{request.ContextID, request.Language, *request.Launch}
		}
		c, err := a.contexts.obtain(request.ContextID, spec, a.processes)
		if err != nil {
			return nil, err
		}
		cell := newProcess(request.ID, "")
		cell.isCell, cell.reaped, cell.interrupts = true, true, make(chan struct{}, 1)
		go c.run(cell, request)
		return cell, nil
	}
	return a.processes.withBegun(request.ID, request.Fingerprint, begin, func(cell *process) error {
		// Flushed, since the host takes a guest that is silent for long to be stuck.
		if err := errors.Join(st.queueMessage(cell.info()), st.flush()); err != nil {
			return err
		}
		if !request.Follow {
			if err := waitFor(st, cell); err != nil {
				return err
			}
		}
		var results *resultCursor
		if request.StreamResults {
			results = &resultCursor{}
		}
		if err := sendOutput(st, cell, request.Offset, true, results); err != nil {
			return err
		}
		if cell.failure != nil {
			return cell.failure
		}
		if _, err := st.Write(cell.log.results); err != nil {
			return err
		}
		return st.queueMessage(map[string]int{"omittedBytes": cell.log.omittedResultBytes})
	})
}
