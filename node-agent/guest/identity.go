package main

import (
	"bytes"
	"errors"
	"io"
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

// open keeps a microVM's files in memory, mounted over the image's as a container engine would. A write to the disk would
// take a clone longer than all the rest of its handshake.
func (id *identity) open() error {
	id.files = map[string]*os.File{}
	for _, name := range []string{"hostname", "hosts", "machine-id"} {
		path := filepath.Join("/etc", name)
		err := replaceFile(path, "")
		if err == nil && id.ownsKernel {
			err = cover(path)
		}
		if err == nil {
			id.files[name], err = os.OpenFile(path, os.O_RDWR, 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// cover mounts an empty file in memory over the path.
func cover(path string) error {
	source := "/dev/." + filepath.Base(path)
	return errors.Join(replaceFile(source, ""), syscall.Mount(source, path, "", syscall.MS_BIND, ""))
}

func overwrite(file *os.File, text []byte) error {
	_, err := file.WriteAt(text, 0)
	// Truncating costs more than writing, and a new name is seldom shorter than the old one.
	if size, _ := file.Seek(0, io.SeekEnd); size == int64(len(text)) {
		return err
	}
	return errors.Join(err, file.Truncate(int64(len(text))))
}

// assume keeps what the user has added to /etc/hosts.
func (id *identity) assume(hostname, machineID string, restored bool) error {
	if hostname == id.hostname {
		return nil
	}
	hosts := []byte("127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n127.0.1.1 " + hostname + "\n")
	var err error
	if restored {
		hosts, err = io.ReadAll(io.NewSectionReader(id.files["hosts"], 0, 1<<20))
		hosts = bytes.ReplaceAll(hosts, []byte(id.hostname), []byte(hostname))
		err = errors.Join(err, id.redrawBootID())
	}
	if id.ownsKernel {
		err = errors.Join(err, syscall.Sethostname([]byte(hostname)))
	}
	id.hostname = hostname
	return errors.Join(err,
		overwrite(id.files["hostname"], []byte(hostname+"\n")),
		overwrite(id.files["machine-id"], []byte(machineID+"\n")),
		overwrite(id.files["hosts"], hosts),
	)
}

// The kernel draws its boot id once, when that is first read. Nothing reads it in a template, so each clone draws its
// own. A sandbox may have read it, so a copy of one gets a file in its place.
func (id *identity) redrawBootID() error {
	fresh, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err == nil && id.bootID == nil {
		if err = cover(bootIDPath); err == nil {
			id.bootID, err = os.OpenFile(bootIDPath, os.O_WRONLY, 0)
		}
	}
	if err != nil {
		return err
	}
	return overwrite(id.bootID, fresh)
}
