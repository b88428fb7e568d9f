package main

import (
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// gVisor enforces no memory limit of its own, and the host's would end the whole sandbox. So the jail watches the sandbox's
// memory from outside, and sends this agent one of two signals. jail/memory_watch.go has the other half.
const (
	// The sandbox's programs have more than its memory.
	signalOverLimit = syscall.SIGPWR
	// With what gVisor holds for them, they are close to the host's limit.
	signalCritical = syscall.SIGSTKFLT
)

const (
	// About what gVisor and the host hold for each process, which makes a fork bomb the largest command.
	overheadPages = 256
	deathPatience = 10 * time.Second
)

func (a *agent) answerMemoryAlarms() {
	overLimit, critical := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(overLimit, signalOverLimit)
	signal.Notify(critical, signalCritical)
	for {
		select {
		case <-overLimit:
			a.killLargestProcess()
		case <-critical:
			a.killLargestCommand()
		}
		// An alarm that came meanwhile was about the memory that has just been freed.
		for _, alarms := range []chan os.Signal{overLimit, critical} {
			select {
			case <-alarms:
			default:
			}
		}
	}
}

func (a *agent) killLargestProcess() {
	var largest task
	for _, pid := range otherPids() {
		if t := readTask(pid); t.residentPages > largest.residentPages {
			largest = t
		}
	}
	if largest.pid == 0 {
		return
	}
	for _, group := range a.cgroups.groups() {
		if slices.Contains(group.pids(), largest.pid) {
			group.ownOomKills.Add(1)
		}
	}
	syscall.Kill(largest.pid, syscall.SIGKILL)
	for deadline := time.Now().Add(deathPatience); !readTask(largest.pid).hasEnded() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
}

func (a *agent) killLargestCommand() {
	var largest *commandGroup
	mostPages := 0
	for _, group := range a.cgroups.groups() {
		if pages := pagesOf(group); pages > mostPages {
			largest, mostPages = group, pages
		}
	}
	if largest == nil {
		a.killLargestProcess()
		return
	}
	largest.ownOomKills.Add(1)
	largest.killAll()
}

// pagesOf asks the group for its memory, which is quicker than asking each process of a fork bomb.
func pagesOf(group *commandGroup) int {
	bytes, _ := strconv.Atoi(strings.TrimSpace(group.tree.read("memory", group.path+"/memory.current")))
	return bytes/os.Getpagesize() + overheadPages*len(group.pids())
}
