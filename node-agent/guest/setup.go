package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// reservedBytes is the memory that commands can't take from this agent.
const reservedBytes = 64 << 20

type setupRequest struct {
	MemoryBytes int64
	// Given to a container only.
	Cpus               int
	MaxTasks           int
	MaxTasksPerCommand int
	Nameserver         string
	// The image's, which need not be in it.
	Workdir string
	// Given to a microVM only: the host configures a container's interface from outside.
	Interface *interfaceConfig
}

// setup runs once for each boot, and so once for all the clones of a template.
func (a *agent) setup(_ *stream, request setupRequest) error {
	defer a.setUp.Close()
	if err := os.MkdirAll("/etc", 0o755); unlessFull(err) != nil {
		return err
	}
	// An image may hold nothing but one program.
	if os.Mkdir("/tmp", 0) == nil {
		syscall.Chmod("/tmp", 0o1777)
	}
	// If something is in its way, commands say so.
	os.MkdirAll(request.Workdir, 0o755)
	if a.kernel == microVMKernel {
		available, err := availableMemory()
		if err != nil {
			return err
		}
		request.MemoryBytes = available - min(reservedBytes, available/4)
		if err := prepareKernel(request); err != nil {
			return err
		}
	}
	if err := writeSystemFile("/etc/resolv.conf", "nameserver "+request.Nameserver+"\n"); unlessFull(err) != nil {
		return err
	}
	if err := a.identity.open(); err != nil {
		return err
	}
	if a.kernel == hostKernel {
		var err error
		if a.cgroups.size, err = newContainerSize(a.cgroups, request.MemoryBytes, request.Cpus); err != nil {
			return err
		}
	}
	return a.cgroups.prepare(request.MemoryBytes, request.MaxTasks, request.MaxTasksPerCommand)
}

func prepareKernel(request setupRequest) error {
	for name, value := range map[string]string{
		"net/ipv6/conf/eth0/disable_ipv6": "1",
		"net/ipv4/ping_group_range":       "0 65535",
		// These two would wake an idle guest every second. It has no huge pages to compact for.
		"vm/compaction_proactiveness": "0",
		"vm/stat_interval":            "10",
		// The kernel's default follows memory, and in a small guest would run out before the commands' limit does.
		"kernel/threads-max": strconv.Itoa(2 * request.MaxTasks),
		// These follow memory too, and a dev server watches every file of its project.
		"fs/inotify/max_user_watches":   "1048576",
		"fs/inotify/max_user_instances": "1024",
		"fs/file-max":                   "9223372036854775807",
		// As Debian sets them.
		"vm/max_map_count": "1048576",
		"kernel/pid_max":   "4194304",
	} {
		if err := os.WriteFile("/proc/sys/"+name, []byte(value), 0); err != nil {
			return err
		}
	}
	if err := stopIntervalTimer(); err != nil {
		return err
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 65536, Max: 524288}); err != nil {
		return err
	}
	if err := setLinkUp("lo", true); err != nil || request.Interface == nil {
		return err
	}
	return configureInterface("eth0", *request.Interface)
}

func availableMemory() (int64, error) {
	text, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "MemAvailable:")
	var kibibytes int64
	_, err = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10, err
}
