package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"kilnbox/guest/headroom"
)

const (
	sysOpenTree     = 428
	sysMoveMount    = 429
	sysMountSetattr = 442
	atFdCwd         = ^uintptr(99)
	atEmptyPath     = 0x1000
	openTreeClone   = 1
	moveFromFd      = 4
	mountAttrIdmap  = 0x100000
	idsPerSandbox   = 65536
)

// overlay is a container's root file system, which appears at /rootfs in the jail. Files are stored under the ids that the
// container sees, and idmapped mounts shift them to its range, so one image and one disk format serve every sandbox.
type overlay struct {
	Layers    []string // the image's, as folders, lowest first
	Disk      string   // an ext4 file, which starts as a copy of FirstDisk
	FirstDisk string
	FirstUID  int
	// No process of the disk's last guest carries on.
	Boots bool
	// Files of the cgroup's, each of which gets a line with the loop device's numbers and the value.
	DeviceLimits []struct{ File, Value string }
}

func (o overlay) mount() error {
	if err := copySparse(o.FirstDisk, o.Disk); err != nil {
		return fmt.Errorf("make the disk: %w", err)
	}
	loop, err := attachLoop(o.Disk)
	if err != nil {
		return fmt.Errorf("attach the disk to a loop device: %w", err)
	}
	defer loop.Close()
	if err := o.limit(loop); err != nil {
		return fmt.Errorf("limit the disk's speed: %w", err)
	}
	// The parts are mounted outside the jail's root, and go at the pivot; the overlay keeps its own hold on them.
	if err := mountNew("tmpfs", "parts", 0, ""); err != nil {
		return err
	}
	// No container outlasts a crash of the host, and a pause syncs the disk's file itself, so barriers would only slow each fsync.
	// With data_err, a write that the host refuses stops the file system, which the agent notices, instead of leaving a hole in a file.
	const options = "noinit_itable,no_prefetch_block_bitmaps,discard,nobarrier,data_err=abort"
	if err := mountFrom(loop.Name(), "ext4", "parts/raw", syscall.MS_NOATIME|syscall.MS_NODEV, options); err != nil {
		return err
	}
	return headroom.During(loop.Name(), "parts/raw", o.join)
}

func (o overlay) limit(loop *os.File) error {
	numbers, err := os.ReadFile("/sys/block/" + filepath.Base(loop.Name()) + "/dev")
	if err != nil {
		return err
	}
	for _, limit := range o.DeviceLimits {
		if err := os.WriteFile(limit.File, []byte(strings.TrimSpace(string(numbers))+" "+limit.Value), 0); err != nil {
			return err
		}
	}
	return nil
}

// join lays the disk over the image.
func (o overlay) join() error {
	// What was put in /run was for the last boot's processes. The image's own folders there stay, as they do under Docker.
	if o.Boots {
		os.RemoveAll("parts/raw/upper/run")
	}
	for _, dir := range []string{"parts/raw/upper", "parts/raw/work"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	users, err := userNamespace(o.FirstUID)
	if err != nil {
		return fmt.Errorf("make a user namespace: %w", err)
	}
	defer users.Close()
	sources := map[string]string{"parts/disk": "parts/raw"}
	var lower []string
	for i, layer := range slices.Backward(o.Layers) {
		target := fmt.Sprint("parts/image", i)
		sources[target], lower = layer, append(lower, target)
	}
	for target, source := range sources {
		if err := os.Mkdir(target, 0o755); err != nil {
			return err
		}
		if err := mountMapped(source, target, users); err != nil {
			return fmt.Errorf("idmap %s: %w", source, err)
		}
	}
	// Without redirect_dir, renaming a folder of the image's fails with EXDEV.
	return mountNew("overlay", rootDir+"/rootfs", syscall.MS_NODEV,
		"lowerdir="+strings.Join(lower, ":")+",upperdir=parts/disk/upper,workdir=parts/disk/work,redirect_dir=on")
}

func userNamespace(firstUID int) (users *os.File, err error) {
	// Overlayfs writes to its work folder as the host's root. If that has no id on the disk, the mount silently comes up
	// read-only. The container's own map has no such line.
	ids := []syscall.SysProcIDMap{{HostID: firstUID, Size: idsPerSandbox}, {ContainerID: idsPerSandbox, Size: 1}}
	err = withHolder(&syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}, func(namespaces string) (err error) {
		users, err = os.Open(filepath.Join(namespaces, "user"))
		return err
	})
	return users, err
}

// withHolder starts a process in new namespaces, and keeps it alive while work uses the folder that names them.
func withHolder(attributes *syscall.SysProcAttr, work func(namespaces string) error) error {
	holder := exec.Command("/proc/self/exe", "hold")
	holder.SysProcAttr = attributes
	stdin, err := holder.StdinPipe()
	if err != nil {
		return err
	}
	if err := holder.Start(); err != nil {
		return err
	}
	defer holder.Wait()
	defer stdin.Close()
	return work(fmt.Sprintf("/proc/%d/ns", holder.Process.Pid))
}

func cString(text string) unsafe.Pointer { return unsafe.Pointer(&append([]byte(text), 0)[0]) }

func cloneTree(path string) (int, error) {
	fd, _, errno := syscall.Syscall(sysOpenTree, atFdCwd, uintptr(cString(path)), openTreeClone|syscall.O_CLOEXEC)
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

func mountMapped(source, target string, users *os.File) error {
	tree, err := cloneTree(source)
	if err != nil {
		return err
	}
	defer syscall.Close(tree)
	attributes := struct{ set, clear, propagation, users uint64 }{set: mountAttrIdmap, users: uint64(users.Fd())}
	_, _, errno := syscall.Syscall6(sysMountSetattr, uintptr(tree), uintptr(cString("")), atEmptyPath,
		uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno == 0 {
		_, _, errno = syscall.Syscall6(sysMoveMount, uintptr(tree), uintptr(cString("")), atFdCwd, uintptr(cString(target)), moveFromFd, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
