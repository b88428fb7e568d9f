package main

import (
	"errors"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// commandGroup is the cgroup of one command at a time.
type commandGroup struct {
	tree                    *cgroupTree
	path                    string
	taskCount, memoryEvents cgroupFile
	// Its folder, or under version 1 its lists of tasks, in the order of `controllers`.
	entrances []cgroupFile
	// What this agent has killed in it for want of memory, where the kernel does not.
	ownOomKills atomic.Int32
}

func newCommandGroup(t *cgroupTree, path string) (*commandGroup, error) {
	g := &commandGroup{tree: t, path: path}
	failure := errors.Join(t.mkdir(path), g.limitTasks(t.maxTasksPerCommand), t.size.showIn(path))
	open := func(controller, name string, mode int) cgroupFile {
		file, err := openCgroupFile(filepath.Join(t.roots[controller], path, name), mode)
		failure = errors.Join(failure, err)
		return file
	}
	g.taskCount = open("pids", "pids.current", syscall.O_RDONLY)
	if t.unified {
		g.memoryEvents = open("memory", "memory.events", syscall.O_RDONLY)
		g.entrances = []cgroupFile{open("pids", "", syscall.O_RDONLY|syscall.O_DIRECTORY)}
	} else {
		g.memoryEvents = open("memory", "memory.oom_control", syscall.O_RDONLY)
		for _, controller := range controllers {
			g.entrances = append(g.entrances, open(controller, "tasks", syscall.O_WRONLY))
		}
	}
	if failure != nil {
		g.close()
		return nil, failure
	}
	return g, nil
}

func (g *commandGroup) close() {
	for _, file := range append(g.entrances, g.taskCount, g.memoryEvents) {
		syscall.Close(int(file))
	}
}

func (g *commandGroup) release() {
	g.tree.mutex.Lock()
	defer g.tree.mutex.Unlock()
	g.tree.retired = append(g.tree.retired, g)
}

func (g *commandGroup) limitTasks(count int) error {
	return g.tree.write("pids", g.path+"/pids.max", strconv.Itoa(count))
}

// forkExec starts a process that is in the group from its first instruction. The caller must be locked to its thread.
func (g *commandGroup) forkExec(program string, argv []string, attributes *syscall.ProcAttr) (int, error) {
	t := g.tree
	if t.unified {
		attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, int(g.entrances[0])
		return syscall.ForkExec(program, argv, attributes)
	}
	// Version 1 can't clone into a group, but it can move a single thread, and a child is born where its thread is.
	for i, entrance := range g.entrances {
		if err := entrance.enter(); err != nil {
			return 0, err
		}
		defer t.homes[i].enter()
	}
	defer t.size.pin()()
	return syscall.ForkExec(program, argv, attributes)
}

// pids leaves out this agent, which has a thread in the group while it forks.
func (g *commandGroup) pids() (pids []int) {
	for _, text := range strings.Fields(g.tree.read("pids", g.path+"/cgroup.procs")) {
		if pid, err := strconv.Atoi(text); err == nil && pid > 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killAll ends every process in the group, however it has detached itself.
func (g *commandGroup) killAll() {
	// With no room to fork, the list can only shrink.
	g.limitTasks(0)
	defer g.limitTasks(g.tree.maxTasksPerCommand)
	for range 200 {
		pids := g.pids()
		if len(pids) == 0 {
			return
		}
		for _, pid := range pids {
			syscall.Kill(pid, syscall.SIGKILL)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// oomKills counts the group's processes that have been killed for want of memory.
func (g *commandGroup) oomKills() int {
	_, rest, _ := strings.Cut(g.memoryEvents.read(), "\noom_kill ")
	line, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.Atoi(line)
	return count + int(g.ownOomKills.Load())
}
