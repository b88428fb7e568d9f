package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unsafe"
)

const (
	sysFinitModule = 313
	// The initramfs has the modules that are loaded at boot in the first of these, and those for modprobe in the second.
	bootModules     = "/modules"
	optionalModules = "/optional"
)

// loadModules relies on the files' names sorting in loading order.
func loadModules(options bootOptions) error {
	names, _ := filepath.Glob(bootModules + "/*.ko")
	for _, group := range []struct {
		folder string
		wanted bool
	}{{"engines", options.Engines}, {"vsock", options.Vsock}, {"nested", options.Nested}} {
		if more, _ := filepath.Glob(filepath.Join(bootModules, group.folder, "*.ko")); group.wanted {
			names = append(names, more...)
		}
	}
	for _, name := range names {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		var noParameters byte
		_, _, errno := syscall.Syscall(sysFinitModule, file.Fd(), uintptr(unsafe.Pointer(&noParameters)), 0)
		file.Close()
		// The last two come from a module that is for another CPU. One that suits this CPU is loaded as well.
		if errno != 0 && errno != syscall.EEXIST && errno != syscall.ENODEV && errno != syscall.EOPNOTSUPP {
			return fmt.Errorf("load %s: %w", name, errno)
		}
	}
	if options.Nested {
		if err := os.Chmod("/dev/kvm", 0o666); err != nil {
			return fmt.Errorf("KVM doesn't work in this guest: %w", err)
		}
	}
	return os.RemoveAll(bootModules)
}

// offerModules puts the other modules where modprobe looks, which the kernel runs when it needs one. They are in memory, because
// they belong to this kernel and not to the disk. Nothing here may stop a boot: the disk may be full, or have a file in the way.
func offerModules() {
	release, _ := os.ReadFile("/proc/sys/kernel/osrelease")
	if _, err := os.Stat("/sbin/modprobe"); err == nil {
		mountAll(mount{parkedModules, "/lib/modules/" + strings.TrimSpace(string(release)), "", syscall.MS_BIND, ""})
	} else {
		os.RemoveAll(parkedModules)
	}
	syscall.Unmount(parkedModules, 0)
	os.Remove(parkedModules)
}

// parkedModules keeps them within reach through the change of root.
const parkedModules = "/dev/.modules"

// makeDevices does what udev would. Opening one of these loads its module.
func makeDevices() error {
	const miscMajor = 10
	for _, device := range []struct {
		path  string
		minor int
		mode  uint32
	}{{"/dev/fuse", 229, 0o666}, {"/dev/net/tun", 200, 0o666}, {"/dev/loop-control", 237, 0o660}, {"/dev/mapper/control", 236, 0o600}} {
		os.MkdirAll(filepath.Dir(device.path), 0o755)
		if err := syscall.Mknod(device.path, syscall.S_IFCHR, miscMajor<<8|device.minor); err != nil && err != syscall.EEXIST {
			return err
		}
		if err := syscall.Chmod(device.path, device.mode); err != nil {
			return err
		}
	}
	return nil
}
