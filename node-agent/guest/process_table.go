package main

import (
	"slices"
	"sync"
)

const (
	maxRunning  = 256
	maxFinished = 256
	// Ids are remembered for longer than their output, so that a late repeat is refused and not run again.
	maxRemembered = 10_000
)

var errKeyReused = faultf("idempotency_mismatch", "This Idempotency-Key was used for another request. Use a new key for each.")

type processTable struct {
	cgroups *cgroupTree
	spawner *spawner

	mutex        sync.Mutex
	kept         []*process // oldest first
	fingerprints map[string]string
	remembered   []string
}

func newProcessTable(cgroups *cgroupTree) *processTable {
	return &processTable{cgroups: cgroups, spawner: newSpawner(), fingerprints: map[string]string{}}
}

// start is safe to repeat: the same id gives the same process. Like find, it needs the lock held.
func (t *processTable) start(id, fingerprint string, begin func() (*process, error)) (*process, error) {
	if first, seen := t.fingerprints[id]; seen {
		if first != fingerprint {
			return nil, errKeyReused
		}
		return t.find(id)
	}
	if t.trim() >= maxRunning {
		return nil, faultf("sandbox_busy", "The sandbox already runs %d commands. End some, or let them finish.", maxRunning)
	}
	p, err := begin()
	if err != nil {
		return nil, err
	}
	t.kept = append(t.kept, p)
	t.fingerprints[id] = fingerprint
	if t.remembered = append(t.remembered, id); len(t.remembered) > maxRemembered {
		t.forgetOldest()
	}
	return p, nil
}

func (t *processTable) forgetOldest() {
	id := t.remembered[0]
	t.remembered = t.remembered[1:]
	if p, _ := t.find(id); p != nil {
		t.remembered = append(t.remembered, id)
	} else {
		delete(t.fingerprints, id)
	}
}

func (t *processTable) forget(id string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if p, _ := t.find(id); p != nil && p.hasFinished() {
		p.update(p.log.discard)
		t.kept = slices.DeleteFunc(t.kept, func(other *process) bool { return other == p })
	}
}

// trim drops the oldest finished processes that no call is using, and returns how many are still running.
func (t *processTable) trim() (running int) {
	for _, p := range t.kept {
		if !p.hasFinished() {
			running++
		}
	}
	finished := len(t.kept) - running
	t.kept = slices.DeleteFunc(t.kept, func(p *process) bool {
		if (finished < maxFinished && loggedBytes.Load() < logBudgetBytes*2/3) || !p.hasFinished() || p.users.Load() > 0 {
			return false
		}
		finished--
		p.update(p.log.discard)
		return true
	})
	return running
}

// use runs work with the process that get returns, and keeps that process's log until it is done.
func (t *processTable) use(get func() (*process, error), work func(*process) error) error {
	t.mutex.Lock()
	p, err := get()
	if err == nil {
		p.users.Add(1)
		defer p.users.Add(-1)
	}
	t.mutex.Unlock()
	if err != nil {
		return err
	}
	return work(p)
}

func (t *processTable) withStarted(c command, work func(*process) error) error {
	return t.withBegun(c.ID, c.Fingerprint, func() (*process, error) { return startProcess(c, t.cgroups, t.spawner) }, work)
}

func (t *processTable) withBegun(id, fingerprint string, begin func() (*process, error), work func(*process) error) error {
	return t.use(func() (*process, error) { return t.start(id, fingerprint, begin) }, work)
}

func (t *processTable) with(id string, work func(*process) error) error {
	return t.use(func() (*process, error) { return t.find(id) }, work)
}

func (t *processTable) find(id string) (*process, error) {
	for _, p := range t.kept {
		if p.id == id {
			return p, nil
		}
	}
	if _, seen := t.fingerprints[id]; seen {
		return nil, faultf("process_expired", "Process %s has ended, and newer ones have displaced its record. Read results sooner, or write them to a file.", id)
	}
	return nil, faultf("process_not_found", "There is no process %s in this sandbox. List its processes to see which there are.", id)
}

func (t *processTable) list() []processInfo {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	infos := []processInfo{}
	for _, p := range t.kept {
		if p.isCell {
			continue
		}
		info := p.info()
		if info.Exit == nil {
			info.Note = p.note
		}
		infos = append(infos, info)
	}
	return infos
}

func (t *processTable) keepingAwake() []string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	ids := []string{}
	for _, p := range t.kept {
		if p.keepAwake && !p.hasFinished() {
			ids = append(ids, p.id)
		}
	}
	return ids
}
