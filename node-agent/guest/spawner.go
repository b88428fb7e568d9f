package main

import (
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// spawner starts children and, as PID 1 must, reaps them along with every orphan.
type spawner struct {
	jobs chan func()
	// Held while the guest is frozen.
	gate sync.Mutex
	// Held from a fork until its pid is recorded, so that a quick exit can't be taken for an orphan's.
	mutex   sync.Mutex
	waiting map[int]chan<- syscall.WaitStatus
}

func newSpawner() *spawner {
	s := &spawner{jobs: make(chan func()), waiting: map[int]chan<- syscall.WaitStatus{}}
	go func() {
		runtime.LockOSThread()
		for job := range s.jobs {
			job()
		}
	}()
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, syscall.SIGCHLD)
	go func() {
		for range exits {
			for s.reapOne() {
			}
		}
	}()
	return s
}

func (s *spawner) start(group *commandGroup, program string, argv []string, attributes *syscall.ProcAttr) (pid int, exit chan syscall.WaitStatus, err error) {
	s.gate.Lock()
	defer s.gate.Unlock()
	exit = make(chan syscall.WaitStatus, 1)
	done := make(chan struct{})
	s.jobs <- func() {
		defer close(done)
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if pid, err = group.forkExec(program, argv, attributes); err == nil {
			s.waiting[pid] = exit
		}
	}
	<-done
	return pid, exit, err
}

func (s *spawner) reapOne() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WALL, nil)
	// The trace freezer's stops are reported here too.
	if exit, ours := s.waiting[pid]; ours && !status.Stopped() {
		delete(s.waiting, pid)
		exit <- status
	}
	return pid > 0 || err == syscall.EINTR
}
