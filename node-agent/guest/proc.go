package main

import (
	"os"
	"strconv"
	"strings"
)

// task is what /proc says of one process.
type task struct {
	pid           int
	state         byte
	residentPages int
}

func (t task) hasEnded() bool { return t.state == 0 || t.state == 'Z' || t.state == 'X' }

// readTask gives a task with no state if the process is gone.
func readTask(pid int) task {
	text, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return parseTask(pid, string(text))
}

func parseTask(pid int, stat string) task {
	// The program's name comes before these, in brackets, and may hold any character.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 22 {
		return task{pid: pid}
	}
	resident, _ := strconv.Atoi(fields[21])
	return task{pid, fields[0][0], resident}
}

// otherPids lists every process but this agent.
func otherPids() (pids []int) {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(0)
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != 1 {
			pids = append(pids, pid)
		}
	}
	return pids
}
