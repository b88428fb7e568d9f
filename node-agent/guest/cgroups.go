package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
)

var controllers = []string{"cpu", "memory", "pids"}

// cgroupTree keeps commands in work/N, apart from this agent. Limits on work leave the agent its memory and tasks; a
// group for each command lets one be killed whole, and keeps a fork bomb from taking every task and CPU slice from the next.
type cgroupTree struct {
	unified bool
	roots   map[string]string // by controller

	// Under version 1, this agent's own lists of tasks, in the order of `controllers`.
	homes []cgroupFile
	size  *containerSize

	mutex              sync.Mutex
	maxTasksPerCommand int
	made               int
	// Groups whose command has ended. Making one costs more than a short command does, so an empty one is used again.
	retired []*commandGroup
	all     []*commandGroup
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
		for _, controller := range controllers {
			home, err := openCgroupFile(filepath.Join(t.roots[controller], "tasks"), syscall.O_WRONLY)
			if err != nil {
				return err
			}
			t.homes = append(t.homes, home)
		}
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

func (t *cgroupTree) acquire() (*commandGroup, error) {
	t.size.refresh()
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for i := len(t.retired) - 1; i >= 0; i-- {
		switch group := t.retired[i]; group.taskCount.read() {
		case "0\n":
			t.retired = slices.Delete(t.retired, i, i+1)
			return group, nil
		case "":
			// Root in the sandbox has removed it.
			t.retired = slices.Delete(t.retired, i, i+1)
			t.all = slices.DeleteFunc(t.all, func(other *commandGroup) bool { return other == group })
			group.close()
		}
	}
	t.made++
	group, err := newCommandGroup(t, "work/"+strconv.Itoa(t.made))
	if err == nil {
		t.all = append(t.all, group)
	}
	return group, err
}

func (t *cgroupTree) groups() []*commandGroup {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return slices.Clone(t.all)
}
