package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// An export is a file in a VMM's jail that its helper serves by FUSE, from a jail of its own. Neither may mount anything, so `serve`
// opens a connection for each export, `enter` mounts it for the VMM, and the helper is given it as a descriptor.
type export struct {
	Target   string
	Writable bool
}

func openExports(exports []export) (files []*os.File, err error) {
	for range exports {
		// Not by os.OpenFile, which would make it non-blocking for the helper too.
		fd, err := syscall.Open("/dev/fuse", syscall.O_RDWR|syscall.O_CLOEXEC, 0)
		if err != nil {
			return files, fmt.Errorf("open /dev/fuse: %w", err)
		}
		files = append(files, os.NewFile(uintptr(fd), "/dev/fuse"))
	}
	return files, nil
}

// exportFds are where `enter` finds the connections: after the numbers that the program's own descriptors will get.
func (spec jailSpec) exportFds() (fds []int) {
	for i := range len(spec.Exports) + spec.Serves {
		fds = append(fds, statusFd+max(spec.descriptors(), 1)+i)
	}
	return fds
}

func mountExports(spec jailSpec) error {
	for i, each := range spec.Exports {
		target := filepath.Join(rootDir, each.Target)
		if err := makeMountPoint(target); err != nil {
			return err
		}
		flags := uintptr(inert)
		if !each.Writable {
			flags |= syscall.MS_RDONLY
		}
		options := fmt.Sprintf("fd=%d,rootmode=%o,user_id=%d,group_id=%[3]d", spec.exportFds()[i], syscall.S_IFREG, spec.Confine.UID)
		if err := syscall.Mount("export", target, "fuse", flags, options); err != nil {
			return fmt.Errorf("mount %s by FUSE: %w", each.Target, err)
		}
	}
	// libfuse takes the mount point /dev/fd/N for a connection that is already mounted, and QEMU wants a file of that name.
	for i := range spec.Serves {
		if err := makeMountPoint(filepath.Join(rootDir, fmt.Sprint("/dev/fd/", statusFd+spec.descriptors()-spec.Serves+i))); err != nil {
			return err
		}
	}
	return nil
}
