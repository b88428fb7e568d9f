package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// The jail's root is built on this folder of the sandbox's, in a mount namespace that no one else sees.
const rootDir = "root"

const inert = syscall.MS_NOSUID | syscall.MS_NODEV | syscall.MS_NOEXEC

// buildRoot leaves the process in a read-only root that holds the toolchain's /usr, the binds and the devices, and no more.
func buildRoot(spec jailSpec) error {
	if err := mountNew("tmpfs", rootDir, syscall.MS_NOSUID, "mode=755,size=1m"); err != nil {
		return err
	}
	for _, name := range []string{"bin", "sbin", "lib", "lib64"} {
		if err := os.Symlink("usr/"+name, filepath.Join(rootDir, name)); err != nil {
			return err
		}
	}
	if spec.Confine == nil {
		if err := mountForRunc(); err != nil {
			return err
		}
	}
	for _, b := range append(spec.Binds, bind{Source: filepath.Join(spec.Toolchain, "usr"), Target: "/usr"}) {
		if err := mountBind(b); err != nil {
			return fmt.Errorf("bind %s: %w", b.Source, err)
		}
	}
	for _, device := range spec.Devices {
		if err := copyDevice(device); err != nil {
			return fmt.Errorf("make %s: %w", device, err)
		}
	}
	if err := mountExports(spec); err != nil {
		return err
	}
	if spec.Overlay != nil {
		if err := spec.Overlay.mount(); err != nil {
			return err
		}
	}
	if spec.Guest != nil {
		if err := spec.Guest.mount(spec.Confine.UID); err != nil {
			return err
		}
	}
	return pivot()
}

func mountForRunc() error {
	for _, m := range [][2]string{{"proc", "/proc"}, {"sysfs", "/sys"}, {"tmpfs", "/sys/fs/cgroup"}} {
		if err := mountNew(m[0], rootDir+m[1], inert, ""); err != nil {
			return err
		}
	}
	return mountNew("tmpfs", rootDir+"/run", syscall.MS_NOSUID, "mode=755")
}

func mountNew(kind, target string, flags uintptr, options string) error {
	return mountFrom(kind, kind, target, flags, options)
}

func mountFrom(source, kind, target string, flags uintptr, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := syscall.Mount(source, target, kind, flags, options); err != nil {
		return fmt.Errorf("mount %s on %s: %w", source, target, err)
	}
	return nil
}

func makeMountPoint(file string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, nil, 0o600)
}

func mountBind(b bind) error {
	target := filepath.Join(rootDir, b.Target)
	info, err := os.Stat(b.Source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		err = os.MkdirAll(target, 0o755)
	} else {
		err = makeMountPoint(target)
	}
	if err != nil {
		return err
	}
	if err := syscall.Mount(b.Source, target, "", syscall.MS_BIND, ""); err != nil || b.Writable {
		return err
	}
	return syscall.Mount("", target, "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY|syscall.MS_NOSUID|syscall.MS_NODEV, "")
}

func copyDevice(path string) error {
	var stat syscall.Stat_t
	if err := syscall.Stat(path, &stat); err != nil {
		return err
	}
	target := filepath.Join(rootDir, path)
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := syscall.Mknod(target, syscall.S_IFCHR, int(stat.Rdev)); err != nil {
		return err
	}
	return os.Chmod(target, 0o666)
}

func pivot() error {
	if err := os.Chdir(rootDir); err != nil {
		return err
	}
	if err := syscall.PivotRoot(".", "."); err != nil {
		return fmt.Errorf("pivot_root: %w", err)
	}
	if err := syscall.Unmount(".", syscall.MNT_DETACH); err != nil {
		return fmt.Errorf("detach the host's root: %w", err)
	}
	if err := os.Chdir("/"); err != nil {
		return err
	}
	return syscall.Mount("", "/", "", syscall.MS_BIND|syscall.MS_REMOUNT|syscall.MS_RDONLY|syscall.MS_NOSUID, "")
}
