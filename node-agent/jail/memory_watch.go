package main

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

// gVisor passes these on to the guest agent. guest/oom_killer.go has the other half.
const (
	signalOverLimit = syscall.SIGPWR
	signalCritical  = syscall.SIGSTKFLT
)

const (
	// What the host's kernel holds for each task: its stack, and its share of page tables.
	taskBytes = 96 << 10
	// Memory that grows by this much after an alarm has earned another.
	growthBytes = 16 << 20
	// So has memory that doesn't shrink for this long.
	alarmPatience = time.Second
	// About as much as one CPU can fill in a second.
	fillRate = 2 << 30
	// How far past a limit memory may grow between two looks.
	overshootBytes = 32 << 20
)

// memoryWatch tells the guest agent when a sandbox has too much memory, before the host's kernel would end all of it.
type memoryWatch struct {
	// The cgroup's memory.stat, its pids.current, and the file that counts the kernel's kills.
	Stat, Tasks, Kills string
	// For the guest's own memory, and for that with all that gVisor holds.
	GuestBytes, TotalBytes int64
	CPUs                   int64
}

// alarm decides when memory that is over a limit is worth a signal.
type alarm struct {
	signal syscall.Signal
	limit  int64
	// The memory at the last signal, or the least since then, and when that was.
	level int64
	since time.Time
}

func (a *alarm) isDue(used int64, now time.Time) bool {
	if used <= a.limit {
		a.level = 0
		return false
	}
	due := a.level == 0 || used >= a.level+growthBytes || (used >= a.level && now.Sub(a.since) >= alarmPatience)
	if due || used < a.level {
		a.level, a.since = used, now
	}
	return due
}

// run looks as often as memory could reach a limit. It raises no alarm while runsc is busy, since a save takes memory that no
// program is to blame for.
func (w memoryWatch) run(pid int, busy *atomic.Bool) {
	alarms := []*alarm{{signal: signalOverLimit, limit: w.GuestBytes}, {signal: signalCritical, limit: w.TotalBytes}}
	for {
		// The kernel may have killed just one of gVisor's helper processes, for which gVisor would then wait for ever.
		if counters(w.Kills)["oom_kill"] > 0 {
			syscall.Kill(pid, syscall.SIGKILL)
		}
		guest, total := w.measure()
		for i, used := range []int64{guest, total} {
			if !busy.Load() && alarms[i].isDue(used, time.Now()) {
				syscall.Kill(pid, alarms[i].signal)
			}
		}
		room := max(0, min(w.GuestBytes-guest, w.TotalBytes-total)) + overshootBytes
		time.Sleep(time.Duration(float64(room) / float64(fillRate*w.CPUs) * float64(time.Second)))
	}
}

// measure leaves out cached files, which the kernel can take back. gVisor keeps its guest's memory in shared memory.
func (w memoryWatch) measure() (guest, total int64) {
	stat := counters(w.Stat)
	tasks, _ := os.ReadFile(w.Tasks)
	// cgroup v2 says "anon" where v1 says "rss".
	return stat["shmem"], stat["shmem"] + stat["anon"] + stat["rss"] + taskBytes*number(string(tasks))
}

// counters reads a cgroup's file that has a name and a number on each line.
func counters(path string) map[string]int64 {
	text, _ := os.ReadFile(path)
	found := map[string]int64{}
	for line := range strings.Lines(string(text)) {
		switch name, value, _ := strings.Cut(line, " "); name {
		case "shmem", "anon", "rss", "oom_kill":
			found[name] = number(value)
		}
	}
	return found
}

func number(text string) int64 {
	value, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	return value
}
