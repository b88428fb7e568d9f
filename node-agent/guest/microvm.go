package main

import (
	"fmt"
	"io"
	"os"
	"syscall"

	"kilnbox/guest/headroom"
)

const readOnly = syscall.MS_RDONLY

type mount struct {
	source, target, kind string
	flags                uintptr
	options              string
}

func serveMicroVM() error {
	options, err := readBootOptions()
	if err != nil {
		return err
	}
	if err := boot(options); err != nil {
		return err
	}
	if isProgram(options.Init) {
		return yieldTo(options.Init)
	}
	return serveHost(options, nil)
}

func serveHost(options bootOptions, setUp *os.File) error {
	port, err := openPort(options)
	if err != nil {
		return err
	}
	idBits = 32
	agent := newAgent(newCgroupTree(map[string]string{"unified": "/sys/fs/cgroup"}), microVMKernel)
	agent.setUp = setUp
	agent.vmmWaitsForRoom = !options.Vsock
	if agent.slots, err = findSlots(options); err != nil {
		return err
	}
	return serveLink(port, agent.handle)
}

func openPort(options bootOptions) (io.ReadWriter, error) {
	if options.Vsock {
		return listenOnVsock()
	}
	device, err := findDevice("/sys/class/virtio-ports/*/name", "kilnbox")
	if err != nil {
		return nil, err
	}
	return openSerialPort(device)
}

// boot turns the initramfs into the sandbox: the image under the writable disk, with the kernel's file systems on top.
func boot(options bootOptions) error {
	const inert = syscall.MS_NOSUID | syscall.MS_NODEV
	if err := mountAll(mount{"dev", "/dev", "devtmpfs", syscall.MS_NOSUID, ""}, mount{"sys", "/sys", "sysfs", inert, ""}); err != nil {
		return err
	}
	if err := loadModules(options); err != nil {
		return err
	}
	image, err := options.findDisk("image")
	if err != nil {
		return err
	}
	disk, err := options.findDisk("disk")
	if err != nil {
		return err
	}
	lower, err := mountLayers(image, options.Layers, "/image")
	if err != nil {
		return err
	}
	if err := mountAll(mount{disk, "/disk", "ext4", syscall.MS_NOATIME, "noinit_itable,no_prefetch_block_bitmaps"}); err != nil {
		return err
	}
	if err := headroom.During(disk, "/disk", func() error { return mountRoot(lower, options.Plain) }); err != nil {
		return err
	}
	err = mountAll(
		mount{"/dev", "/new/dev", "", syscall.MS_MOVE, ""},
		mount{"/sys", "/new/sys", "", syscall.MS_MOVE, ""},
		mount{"proc", "/new/proc", "proc", inert, ""},
		mount{"devpts", "/new/dev/pts", "devpts", syscall.MS_NOSUID, "gid=5,mode=620,ptmxmode=666"},
		mount{"shm", "/new/dev/shm", "tmpfs", inert, "mode=1777"},
		mount{"mqueue", "/new/dev/mqueue", "mqueue", inert, ""},
		mount{optionalModules, "/new" + parkedModules, "", syscall.MS_BIND, ""},
		mount{"cgroup", "/new/sys/fs/cgroup", "cgroup2", inert, ""},
	)
	if err != nil {
		return err
	}
	if err := switchRoot("/new"); err != nil {
		return err
	}
	offerModules()
	return makeDevices()
}

// mountRoot lays the disk over the image, at /new. The plain folders are the disk's own, with no overlay.
func mountRoot(lower string, plain []string) error {
	// What was put in /run was for the last boot's processes. The image's own folders there stay, as they do under Docker.
	os.RemoveAll("/disk/upper/run")
	for _, dir := range []string{"/disk/upper", "/disk/work"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	err := mountAll(mount{"overlay", "/new", "overlay", 0, "lowerdir=" + lower + ",upperdir=/disk/upper,workdir=/disk/work,redirect_dir=on"})
	if err != nil {
		return err
	}
	for _, dir := range plain {
		if err := os.MkdirAll("/disk/plain"+dir, 0o755); err != nil {
			return err
		}
		if err := mountAll(mount{"/disk/plain" + dir, "/new" + dir, "", syscall.MS_BIND, ""}); err != nil {
			return err
		}
	}
	return nil
}

func switchRoot(root string) error {
	if err := os.Chdir(root); err != nil {
		return err
	}
	if err := syscall.Mount(".", "/", "", syscall.MS_MOVE, ""); err != nil {
		return fmt.Errorf("move the root: %w", err)
	}
	if err := syscall.Chroot("."); err != nil {
		return err
	}
	for name, target := range map[string]string{"fd": "fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"} {
		if err := os.Symlink("/proc/self/"+target, "/dev/"+name); err != nil {
			return err
		}
	}
	return os.Chdir("/")
}

func mountAll(mounts ...mount) error {
	for _, m := range mounts {
		if err := os.MkdirAll(m.target, 0o755); err != nil {
			return err
		}
		if err := syscall.Mount(m.source, m.target, m.kind, m.flags, m.options); err != nil {
			return fmt.Errorf("mount %s on %s: %w", m.source, m.target, err)
		}
	}
	return nil
}
