package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

const sysSyncfs = 306

// checkDisk prints "ok", or "failed" if the container's file system has stopped taking writes. With flush, it first writes out all
// that the container has cached. Any other trouble is an error.
func checkDisk(path string, flush bool) error {
	root, err := os.Open(path)
	if err != nil {
		return err
	}
	defer root.Close()
	if flush {
		if _, _, errno := syscall.Syscall(sysSyncfs, root.Fd(), 0, 0); errno != 0 {
			err = errno
		}
	}
	// Older kernels report nothing from the sync of a file system whose journal has failed. This needs the journal, and changes nothing.
	if err == nil {
		err = syscall.Removexattr(path, "user.kilnbox.absent")
	}
	switch {
	case err == nil, errors.Is(err, syscall.ENODATA), errors.Is(err, syscall.EPERM):
		fmt.Print("ok")
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.EROFS), errors.Is(err, syscall.ENOSPC):
		fmt.Print("failed")
	default:
		return err
	}
	return nil
}
