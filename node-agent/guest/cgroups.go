package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

var controllers = []string{"cpu", "memory", "pids"}

// cgroupTree keeps commands in work/N, apart from this agent. Limits on work leave the agent its memory and tasks; a
// group for each command lets one be killed whole, and keeps a fork bomb from taking every task and CPU slice from the next.
type cgroupTree struct {
	unified bool
	roots   map[string]string // by controller

	mutex              sync.Mutex
	maxTasksPerCommand int
	made               int
	// Groups whose command has ended. Making one costs more than a short command does, so an empty one is used again.
	retired []commandGroup
}

type commandGroup struct {
	tree *cgroupTree
	path string
}

func newCgroupTree(roots map[string]string) *cgroupTree {
	root, unified := roots["unified"]
	if unified {
		roots = map[string]string{"cpu": root, "memory": root, "pids": root}
	}
	return &cgroupTree{unified: unified, roots: roots}
}

func (t *cgroupTree) write(controller, path, value string) error {
	return os.WriteFile(filepath.Join(t.roots[controller], path), []byte(value), 0)
}

func (t *cgroupTree) read(controller, path string) string {
	text, _ := os.ReadFile(filepath.Join(t.roots[controller], path))
	return string(text)
}

func (t *cgroupTree) mkdir(path string) error {
	for _, root := range t.roots {
		if err := os.Mkdir(filepath.Join(root, path), 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (t *cgroupTree) prepare(memoryBytes int64, maxTasks, maxTasksPerCommand int) error {
	t.maxTasksPerCommand = maxTasksPerCommand
	memory, tasks := strconv.FormatInt(memoryBytes, 10), strconv.Itoa(maxTasks)
	if !t.unified {
		return errors.Join(t.mkdir("work"), t.write("memory", "work/memory.limit_in_bytes", memory), t.write("pids", "work/pids.max", tasks))
	}
	// In this order, since a group that holds a process can't hand controllers down.
	return errors.Join(
		t.mkdir("agent"),
		t.write("pids", "agent/cgroup.procs", "0"),
		t.write("pids", "cgroup.subtree_control", "+cpu +memory +pids"),
		t.mkdir("work"),
		t.write("pids", "work/cgroup.subtree_control", "+cpu +memory +pids"),
		t.write("memory", "work/memory.max", memory),
		t.write("pids", "work/pids.max", tasks),
	)
}

func (t *cgroupTree) acquire() (commandGroup, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for i, group := range slices.Backward(t.retired) {
		if strings.TrimSpace(t.read("pids", group.path+"/pids.current")) == "0" {
			t.retired = slices.Delete(t.retired, i, i+1)
			return group, nil
		}
	}
	t.made++
	group := commandGroup{t, "work/" + strconv.Itoa(t.made)}
	if err := t.mkdir(group.path); err != nil {
		return group, err
	}
	return group, group.limitTasks(t.maxTasksPerCommand)
}

func (g commandGroup) release() {
	g.tree.mutex.Lock()
	defer g.tree.mutex.Unlock()
	g.tree.retired = append(g.tree.retired, g)
}

func (g commandGroup) limitTasks(count int) error {
	return g.tree.write("pids", g.path+"/pids.max", strconv.Itoa(count))
}

// forkExec starts a process that is in the group from its first instruction. The caller must be locked to its thread.
func (g commandGroup) forkExec(program string, argv []string, attributes *syscall.ProcAttr) (int, error) {
	t := g.tree
	if t.unified {
		dir, err := os.Open(filepath.Join(t.roots["pids"], g.path))
		if err != nil {
			return 0, err
		}
		defer dir.Close()
		attributes.Sys.UseCgroupFD, attributes.Sys.CgroupFD = true, int(dir.Fd())
		return syscall.ForkExec(program, argv, attributes)
	}
	// Version 1 can't clone into a group, but it can move a single thread, and a child is born where its thread is.
	for _, controller := range controllers {
		if err := t.write(controller, g.path+"/tasks", "0"); err != nil {
			return 0, err
		}
		defer t.write(controller, "tasks", "0")
	}
	return syscall.ForkExec(program, argv, attributes)
}

// killAll ends every process in the group, however it has detached itself.
func (g commandGroup) killAll() {
	// With no room to fork, the list can only shrink.
	g.limitTasks(0)
	defer g.limitTasks(g.tree.maxTasksPerCommand)
	for range 200 {
		pids := strings.Fields(g.tree.read("pids", g.path+"/cgroup.procs"))
		if len(pids) == 0 {
			return
		}
		for _, text := range pids {
			if pid, err := strconv.Atoi(text); err == nil && pid > 1 {
				syscall.Kill(pid, syscall.SIGKILL)
			}
		}
		time.Sleep(5 * time.Millisecond)
	}
}

// oomKills counts the group's processes that the kernel has killed for want of memory.
func (g commandGroup) oomKills() int {
	file := "/memory.oom_control"
	if g.tree.unified {
		file = "/memory.events"
	}
	_, rest, _ := strings.Cut(g.tree.read("memory", g.path+file), "\noom_kill ")
	line, _, _ := strings.Cut(rest, "\n")
	count, _ := strconv.Atoi(line)
	return count
}
