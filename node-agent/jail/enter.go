package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"
)

const (
	statusFd        = 3
	prSetNoNewPrivs = 38
	prSetThpDisable = 41
)

// jailSpec mirrors JailSpec in src/host/launcher.ts, which documents its fields.
type jailSpec struct {
	Dir       string
	Toolchain string
	Binds     []bind
	Devices   []string
	Sockets   []string
	Trees     []string
	Confine   *confinement
	Overlay   *overlay
	Guest     *guestNamespaces
	Pipes     []string
	Exports   []export
	Helper    *jailSpec
	// In a helper's spec, how many exports it serves.
	Serves int
	Argv   []string
	Env    []string
}

type bind struct {
	Source, Target string
	Writable       bool
}

type confinement struct {
	UID           int
	Tap           string
	TapByName     bool
	TapUp         bool
	UnifiedCgroup string
	LegacyCgroups []string
}

func (spec jailSpec) hasTap() bool {
	return spec.Confine != nil && spec.Confine.Tap != "" && !spec.Confine.TapByName
}

// descriptors counts what openDescriptors opens.
func (spec jailSpec) descriptors() int {
	count := len(spec.Sockets) + len(spec.Trees) + spec.Serves
	if spec.hasTap() {
		count++
	}
	return count
}

func enter() error {
	var spec jailSpec
	if err := json.NewDecoder(os.Stdin).Decode(&spec); err != nil {
		return err
	}
	for _, fd := range append(spec.exportFds(), statusFd) {
		syscall.CloseOnExec(fd)
	}
	syscall.Umask(0o022)
	if err := raiseOOMScore(sandboxOOMScore); err != nil {
		return err
	}
	if spec.Confine != nil {
		for _, dir := range spec.Confine.LegacyCgroups {
			// Moving one thread, unlike a process, takes no host-wide lock. The others end at the exec.
			if err := os.WriteFile(filepath.Join(dir, "tasks"), []byte("0"), 0); err != nil {
				return err
			}
		}
	}
	if err := syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	if err := os.Chdir(spec.Dir); err != nil {
		return err
	}
	if spec.Guest != nil {
		// Its children's pids are those of the new namespace, and the host's /proc would show other processes under them.
		if err := mountNew("proc", "/proc", inert, ""); err != nil {
			return err
		}
	}
	if spec.Confine != nil {
		if err := becomeRouter(); err != nil {
			return err
		}
		if spec.Confine.TapByName {
			if err := leaveTap(spec.Confine.Tap, spec.Confine.UID); err != nil {
				return fmt.Errorf("make %s: %w", spec.Confine.Tap, err)
			}
		}
	}
	for _, name := range spec.Pipes {
		if err := errors.Join(syscall.Mkfifo(name, 0o600), os.Chown(name, spec.Confine.UID, spec.Confine.UID)); err != nil {
			return err
		}
	}
	passed, err := openDescriptors(spec)
	if err != nil {
		return err
	}
	if err := buildRoot(spec); err != nil {
		return err
	}
	if spec.Guest != nil {
		if spec.Argv, err = spec.Guest.enter(spec.Argv); err != nil {
			return err
		}
	}
	if spec.Confine != nil {
		if err := dropPrivileges(spec.Confine.UID, spec.Guest == nil); err != nil {
			return err
		}
	}
	if spec.Serves > 0 {
		if err := filterHelper(); err != nil {
			return err
		}
	}
	return execWith(passed, spec.Argv, spec.Env)
}

// openDescriptors opens what the program gets as descriptors 3 and up: sockets, then cgroup trees, then the tap or the
// exports that it serves.
func openDescriptors(spec jailSpec) (fds []int, err error) {
	add := func(name string, open func(string) (int, error)) {
		if err != nil {
			return
		}
		var fd int
		if fd, err = open(name); err != nil {
			err = fmt.Errorf("open %s: %w", name, err)
		}
		fds = append(fds, fd)
	}
	for _, name := range spec.Sockets {
		add(name, listen)
	}
	for _, dir := range spec.Trees {
		// A detached mount, from which ".." leads nowhere.
		add(dir, cloneTree)
	}
	if spec.hasTap() && spec.Confine.TapUp {
		add(spec.Confine.Tap, openTapUp)
	} else if spec.hasTap() {
		add(spec.Confine.Tap, openTap)
	}
	if spec.Serves > 0 {
		fds = append(fds, spec.exportFds()...)
	}
	return fds, err
}

// listen binds outside the jail, so the jailed program can't swap the socket that the agent connects to for another.
func listen(name string) (int, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	os.Remove(name)
	if err := syscall.Bind(fd, &syscall.SockaddrUnix{Name: name}); err != nil {
		return 0, err
	}
	return fd, syscall.Listen(fd, 4)
}

func becomeRouter() error {
	for setting, value := range map[string]string{"ipv4/ip_forward": "1", "ipv6/conf/default/disable_ipv6": "1"} {
		// A host without IPv6 has no setting for it.
		if err := os.WriteFile("/proc/sys/net/"+setting, []byte(value), 0); err != nil && !os.IsNotExist(err) {
			return err
		}
	}
	return nil
}

func ioctl(fd int, request uintptr, argument unsafe.Pointer) error {
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, uintptr(fd), request, uintptr(argument)); errno != 0 {
		return errno
	}
	return nil
}

// dropPrivileges leaves the uid alone for a program that takes it by entering a user namespace.
func dropPrivileges(uid int, changeUID bool) error {
	// A VMM that crashes must not leave its guest's memory in a core file.
	if err := syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}); err != nil {
		return err
	}
	id := uintptr(uid)
	calls := [][4]uintptr{
		// Huge pages would turn each touched page of the VMM's heap into 2 MiB.
		{syscall.SYS_PRCTL, prSetThpDisable, 1},
		{syscall.SYS_PRCTL, prSetNoNewPrivs, 1},
		{syscall.SYS_SETGROUPS},
	}
	if changeUID {
		calls = append(calls, [4]uintptr{syscall.SYS_SETRESGID, id, id, id}, [4]uintptr{syscall.SYS_SETRESUID, id, id, id})
	}
	for _, call := range calls {
		if _, _, errno := syscall.RawSyscall6(call[0], call[1], call[2], call[3], 0, 0, 0); errno != 0 {
			return fmt.Errorf("drop privileges, system call %d: %w", call[0], errno)
		}
	}
	return nil
}

func execWith(passed []int, argv, env []string) error {
	// Moved out of the way first, since some already sit at the numbers that others need.
	moved := append([]int{statusFd}, passed...)
	for i, fd := range moved {
		high, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD_CLOEXEC, 64)
		if errno != 0 {
			return errno
		}
		moved[i] = int(high)
	}
	if _, err := syscall.Write(moved[0], []byte{1}); err != nil {
		return err
	}
	for i, fd := range moved[1:] {
		if err := syscall.Dup3(fd, 3+i, 0); err != nil {
			return err
		}
	}
	return fmt.Errorf("exec %s: %w", argv[0], syscall.Exec(argv[0], argv, env))
}
