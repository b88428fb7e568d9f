package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// identityFiles are the files in /etc that name the machine, held open so that a handshake has only to write to them.
type identityFiles map[string]*os.File

// openIdentityFiles keeps a microVM's in memory, mounted over the image's as a container engine would. A write to the
// disk would take a clone longer than all the rest of its handshake.
func openIdentityFiles(inMemory bool) (identityFiles, error) {
	files := identityFiles{}
	for _, name := range []string{"hostname", "hosts", "machine-id"} {
		path := filepath.Join("/etc", name)
		err := replaceFile(path, "")
		if err == nil && inMemory {
			source := "/dev/." + name
			err = errors.Join(replaceFile(source, ""), syscall.Mount(source, path, "", syscall.MS_BIND, ""))
		}
		if err == nil {
			files[name], err = os.OpenFile(path, os.O_WRONLY, 0)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// write overwrites in place, which is enough because no name is shorter than the one before it.
func (files identityFiles) write(hostname, machineID string) error {
	for name, text := range map[string]string{
		"hostname":   hostname + "\n",
		"machine-id": machineID + "\n",
		"hosts":      "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 " + hostname + "\n",
	} {
		if _, err := files[name].WriteAt([]byte(text), 0); err != nil {
			return err
		}
	}
	return nil
}
