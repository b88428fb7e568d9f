package main

import (
	"os"
	"syscall"
)

const sysSyncfs = 306

// committed makes a call's changes reach the disk before it answers, in a container or under gVisor. Such a disk is a sparse file of the host's, so a
// full host would lose what is only cached. A microVM needs none of this, since its VMM waits for room.
func (a *agent) committed(commit func(root *os.File) error, handler func(*stream, []byte) error) func(*stream, []byte) error {
	if a.kernel == microVMKernel {
		return handler
	}
	return func(st *stream, text []byte) error {
		if err := handler(st, text); err != nil {
			return err
		}
		root, err := os.Open("/")
		if err != nil {
			return err
		}
		defer root.Close()
		return commit(root)
	}
}

// commitNames saves every change to a name or a mode, because ext4 commits its whole journal when any folder is synced.
func commitNames(root *os.File) error { return root.Sync() }

func commitAll(root *os.File) error {
	if _, _, errno := syscall.Syscall(sysSyncfs, root.Fd(), 0, 0); errno != 0 {
		return errno
	}
	return nil
}
