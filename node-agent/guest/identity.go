package main

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

const bootIDPath = "/proc/sys/kernel/random/boot_id"

// identity is what names the machine. Its files in /etc are held open, so that a handshake has only to write to them.
type identity struct {
	ownsKernel bool
	hostname   string
	files      map[string]*os.File
	bootID     *os.File
}

// open keeps a microVM's files in memory, mounted over the image's as a container engine would, since a clone's write to the
// disk is slow.
func (id *identity) open() error {
	id.files = map[string]*os.File{}
	for _, name := range []string{"hostname", "machine-id"} {
		path := filepath.Join("/etc", name)
		file, err := openSystemFile(path)
		if err == nil && id.ownsKernel {
			file.Close()
			file, err = cover(path)
		}
		if unlessFull(err) != nil {
			return err
		}
		id.files[name] = file
	}
	return nil
}

// cover mounts an empty file in memory over the path, and opens it.
func cover(path string) (*os.File, error) {
	source := "/dev/." + filepath.Base(path)
	file, err := os.OpenFile(source, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o644)
	if err != nil {
		return nil, err
	}
	return file, syscall.Mount(source, path, "", syscall.MS_BIND, "")
}

// write does nothing to a file that a full disk had no room for.
func (id *identity) write(name string, text []byte) error {
	if id.files[name] == nil {
		return nil
	}
	return unlessFull(overwrite(id.files[name], text))
}

func (id *identity) assume(hostname, machineID string, restored bool) error {
	if hostname == id.hostname {
		return nil
	}
	// It is the user's file, and what they have done to it must not keep the sandbox from starting.
	updateHosts(hostname)
	var err error
	if restored {
		err = id.redrawBootID()
	}
	if id.ownsKernel {
		err = errors.Join(err, syscall.Sethostname([]byte(hostname)))
	}
	id.hostname = hostname
	return errors.Join(err,
		id.write("hostname", []byte(hostname+"\n")),
		id.write("machine-id", []byte(machineID+"\n")),
	)
}

// The kernel draws its boot id once, when that is first read. Nothing reads it in a template, so each clone draws its
// own. A sandbox may have read it, so a copy of one gets a file in its place.
func (id *identity) redrawBootID() error {
	fresh, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err == nil && id.bootID == nil {
		id.bootID, err = cover(bootIDPath)
	}
	if err != nil {
		return err
	}
	return overwrite(id.bootID, fresh)
}
