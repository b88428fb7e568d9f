package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/bits"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

// A container is on the host's kernel, which tells programs of the host's memory and CPUs. What is here makes them see the
// sandbox's. It limits nothing: the host's cgroup does that.

const (
	prepareMode      = "prepare"
	meminfoPath      = "/proc/meminfo"
	meminfoInterval  = 2 * time.Second
	cpuPeriodMicros  = 100_000
	sysGetcpu        = 309
	userNamespaceMax = "/proc/sys/user/max_user_namespaces"
)

// shownLimits gives the text of each file in which a program may look for its container's size.
func shownLimits(memoryBytes string, cpus int) map[string]string {
	quota := strconv.Itoa(cpus * cpuPeriodMicros)
	return map[string]string{
		"/sys/fs/cgroup/memory.max":                   memoryBytes,
		"/sys/fs/cgroup/cpu.max":                      fmt.Sprint(quota, " ", cpuPeriodMicros),
		"/sys/fs/cgroup/memory/memory.limit_in_bytes": memoryBytes,
		"/sys/fs/cgroup/cpu/cpu.cfs_quota_us":         quota,
	}
}

// prepareContainer is runc's hook, which runs in the container's namespaces while it can still mount.
func prepareContainer(root, memoryBytes, cpus string) error {
	// A nested user namespace would give back every capability, and with them most of the kernel's attack surface. seccomp can't see
	// clone3's flags, so their number is set to nothing.
	if err := os.WriteFile(userNamespaceMax, []byte("0"), 0); err != nil {
		return err
	}
	count, err := strconv.Atoi(cpus)
	if err != nil {
		return err
	}
	if err := syscall.Chroot(root); err != nil {
		return err
	}
	texts := shownLimits(memoryBytes, count)
	texts[meminfoPath] = ""
	for path, text := range texts {
		// Each version of cgroups has two of these.
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		file, err := cover(path)
		if err != nil {
			return err
		}
		if _, err := file.WriteString(text + "\n"); err != nil {
			return err
		}
	}
	return nil
}

// containerSize is nil outside a container.
type containerSize struct {
	tree        *cgroupTree
	memoryBytes atomic.Int64
	cpus        atomic.Int64
	meminfo     *os.File

	mutex sync.Mutex
	timer *time.Timer
}

func newContainerSize(tree *cgroupTree, memoryBytes int64, cpus int) (*containerSize, error) {
	meminfo, err := os.OpenFile(meminfoPath, os.O_WRONLY, 0)
	s := &containerSize{tree: tree, meminfo: meminfo}
	s.memoryBytes.Store(memoryBytes)
	s.cpus.Store(int64(cpus))
	return s, err
}

// showIn is for the programs that read the limits of their own cgroup alone. Under version 1, a CPU quota can't be above that of
// the group around it, so there `pin` stands in for one.
func (s *containerSize) showIn(group string) error {
	if s == nil {
		return nil
	}
	memory := strconv.FormatInt(s.memoryBytes.Load(), 10)
	if !s.tree.unified {
		return s.tree.write("memory", group+"/memory.limit_in_bytes", memory)
	}
	quota := fmt.Sprint(s.cpus.Load()*cpuPeriodMicros, " ", cpuPeriodMicros)
	return errors.Join(s.tree.write("memory", group+"/memory.max", memory), s.tree.write("cpu", group+"/cpu.max", quota))
}

// refresh rewrites /proc/meminfo now, and again and again for as long as any command has a process.
func (s *containerSize) refresh() {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// Its length never changes, so no reader finds it cut short.
	s.meminfo.WriteAt(meminfoFor(s.memoryBytes.Load(), s.tree.read("memory", "work/memory.stat")), 0)
	if s.timer != nil {
		s.timer.Stop()
	}
	s.timer = time.AfterFunc(meminfoInterval, func() {
		if s.tree.read("pids", "work/pids.current") != "0\n" {
			s.refresh()
		}
	})
}

func meminfoFor(total int64, stat string) (text []byte) {
	counts := map[string]int64{}
	for line := range strings.Lines(stat) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		counts[name], _ = strconv.ParseInt(value, 10, 64)
	}
	// Version 2's name, and version 1's.
	either := func(unified, legacy string) int64 { return max(counts[unified], counts[legacy]) }
	anonymous, cached, shared := either("anon", "total_rss"), either("file", "total_cache"), either("shmem", "total_shmem")
	for _, line := range []struct {
		name  string
		bytes int64
	}{
		{"MemTotal", total}, {"MemFree", total - anonymous - cached}, {"MemAvailable", total - anonymous - shared},
		{"Buffers", 0}, {"Cached", cached}, {"SwapCached", 0},
		{"Active", anonymous}, {"Inactive", cached}, {"SwapTotal", 0}, {"SwapFree", 0},
		{"AnonPages", anonymous}, {"Shmem", shared}, {"Slab", 0}, {"SReclaimable", 0},
	} {
		text = fmt.Appendf(text, "%-15s %8d kB\n", line.name+":", max(line.bytes, 0)>>10)
	}
	return text
}

// pin keeps the calling thread, and so the child that it forks, to as many CPUs as the sandbox has, until unpin is called. It
// begins with the CPU that the kernel has just chosen for the thread.
func (s *containerSize) pin() (unpin func()) {
	type cpuMask [16]uint64
	affinity := func(call uintptr, mask *cpuMask) {
		syscall.RawSyscall(call, 0, unsafe.Sizeof(*mask), uintptr(unsafe.Pointer(mask)))
	}
	if s == nil {
		return func() {}
	}
	var all, some cpuMask
	var current uint32
	affinity(syscall.SYS_SCHED_GETAFFINITY, &all)
	syscall.RawSyscall(sysGetcpu, uintptr(unsafe.Pointer(&current)), 0, 0)
	for step, count := 0, 0; step < 64*len(all) && count < int(s.cpus.Load()); step++ {
		cpu := (int(current) + step) % (64 * len(all))
		allowed := all[cpu/64] & (1 << (cpu % 64))
		some[cpu/64] |= allowed
		count += bits.OnesCount64(allowed)
	}
	affinity(syscall.SYS_SCHED_SETAFFINITY, &some)
	return func() { affinity(syscall.SYS_SCHED_SETAFFINITY, &all) }
}
