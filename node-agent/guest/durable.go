package main

import (
	"os"
	"syscall"
)

const sysSyncfs = 306

// committed makes a call's changes reach the disk before it answers, since that disk is a sparse file of the host's, and a
// full host would lose what is only cached. A guest whose VMM waits for room needs none of this.
func (a *agent) committed(commit func(root *os.File) error, handler func(*stream, []byte) error) func(*stream, []byte) error {
	return func(st *stream, text []byte) error {
		if err := handler(st, text); err != nil || a.vmmWaitsForRoom {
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
