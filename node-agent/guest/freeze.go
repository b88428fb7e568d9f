package main

import (
	"sync"
	"syscall"
)

type freezer struct {
	mutex  sync.Mutex
	frozen bool
	// Only under gVisor.
	tracer traceFreezer
}

type freezeRequest struct {
	// Also write all that is cached to the disk, which is then whole without the memory.
	Sync bool
}

// freeze stops the user's programs until the next handshake. A container isn't asked to, since the host freezes it.
func (a *agent) freeze(st *stream, request freezeRequest) error {
	err := a.setFrozen(true, st.ctx.Err)
	if err == nil && request.Sync {
		syscall.Sync()
	}
	return err
}

func (a *agent) thaw() error {
	return a.setFrozen(false, func() error { return nil })
}

func (a *agent) setFrozen(frozen bool, abandoned func() error) error {
	a.freezer.mutex.Lock()
	defer a.freezer.mutex.Unlock()
	// The host may have given up on a freeze, and its handshake have come and gone.
	if err := abandoned(); err != nil || a.freezer.frozen == frozen {
		return err
	}
	a.freezer.frozen = frozen
	// A child that is born frozen never reaches its exec, and its fork would hold up a thread that the scheduler needs.
	gate := &a.processes.spawner.gate
	if frozen {
		gate.Lock()
		return a.setFreezers(true)
	}
	defer gate.Unlock()
	return a.setFreezers(false)
}

func (a *agent) setFreezers(frozen bool) error {
	if a.kernel == gvisorKernel {
		a.freezer.tracer.set(frozen)
		return nil
	}
	value := "0"
	if frozen {
		value = "1"
	}
	if a.setUp != nil {
		// Where systemd keeps what it starts. Another init has none of these.
		for _, slice := range []string{"system", "user", "machine"} {
			a.cgroups.write("pids", slice+".slice/cgroup.freeze", value)
		}
	}
	return a.cgroups.write("pids", "work/cgroup.freeze", value)
}
