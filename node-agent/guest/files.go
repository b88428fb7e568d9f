package main

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const maxSymlinks = 40

type fileRequest struct {
	scope
	Path string
	Mode *uint32
	// Extended attributes that a write gives the file.
	Attributes map[string]string
	// Whether entries are to have their detail.
	Detail bool
}

type readRequest struct {
	fileRequest
	// A negative start counts from the end.
	Start  int64
	Length *int64
}

type fileHeader struct {
	SizeBytes int64 `json:"sizeBytes"`
}

func readFile(st *stream, request readRequest) error {
	return request.act(func(a actor) error {
		// Without O_NONBLOCK, opening a FIFO would wait for a writer.
		file, err := os.OpenFile(a.path(request.Path), os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil {
			return err
		}
		if err := requireRegular(file.Name(), info); err != nil {
			return err
		}
		if err := st.queueMessage(fileHeader{info.Size()}); err != nil {
			return err
		}
		var content io.Reader = struct{ io.Reader }{file}
		if request.Start < 0 {
			request.Start = max(0, info.Size()+request.Start)
		}
		if request.Length != nil {
			// No further than the size that was just announced, even if the file grows.
			content = io.NewSectionReader(file, request.Start, max(0, min(*request.Length, info.Size()-request.Start)))
		}
		_, err = io.CopyBuffer(st, content, make([]byte, maxPayloadBytes))
		return err
	})
}

func requireRegular(path string, info fs.FileInfo) error {
	if info.IsDir() {
		return &fs.PathError{Op: "open", Path: path, Err: syscall.EISDIR}
	}
	if !info.Mode().IsRegular() {
		return faultf("EINVAL", "%s is a device, socket or pipe, not a file. Use a command for it", path)
	}
	return nil
}

type writeOptions struct {
	mode       *uint32
	attributes map[string]string
	// The content reaches the disk before the file gets its name.
	sync bool
}

func (a *agent) writeFile(st *stream, request fileRequest) error {
	options := writeOptions{mode: request.Mode, attributes: request.Attributes, sync: a.kernel != microVMKernel}
	return request.act(func(a actor) error {
		return writeAtomically(a.path(request.Path), st, options)
	})
}

// writeAtomically leaves the old file whole unless all of the new one arrived.
func writeAtomically(path string, content io.Reader, options writeOptions) error {
	path, old, err := followLinks(path)
	if err != nil {
		return err
	}
	dir, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." {
		return &fs.PathError{Op: "write", Path: path, Err: syscall.EISDIR}
	}
	if old != nil {
		if err := requireWritable(path, old); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	temporary := dir + ".kilnbox-" + strings.ToLower(rand.Text())
	if err = fill(temporary, content, old, options); err == nil {
		err = syscall.Rename(temporary, path)
	}
	if err == nil {
		return nil
	}
	if err == syscall.EBUSY {
		err = copyOver(temporary, path)
	}
	os.Remove(temporary)
	// The caller has never heard of the temporary name.
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return &fs.PathError{Op: "write", Path: path, Err: errno}
	}
	return err
}

// copyOver is for a file that is a mount point, such as /etc/hosts, which a rename can't replace.
func copyOver(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_TRUNC, 0)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

// requireWritable keeps a rename from replacing a file that its user could not have written to.
func requireWritable(path string, info fs.FileInfo) error {
	if err := requireRegular(path, info); err != nil {
		return err
	}
	const atFdCwd, atEaccess, writable = -100, 0x200, 2
	if err := syscall.Faccessat(atFdCwd, path, writable, atEaccess); err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: err}
	}
	return nil
}

func fill(path string, content io.Reader, old fs.FileInfo, options writeOptions) error {
	mode := fs.FileMode(0o666)
	if old != nil || options.mode != nil {
		mode = 0o600
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, maxPayloadBytes)); err != nil {
		return err
	}
	if options.sync {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	for name, value := range options.attributes {
		if err := syscall.Setxattr(path, name, []byte(value), 0); err != nil {
			return err
		}
	}
	if old != nil {
		// Only root can give a file away; anyone else becomes the owner, as with an editor that saves by renaming.
		stat := old.Sys().(*syscall.Stat_t)
		file.Chown(int(stat.Uid), int(stat.Gid))
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	return errors.Join(setMode(path, options.mode), file.Close())
}

// followLinks finds the file that opening path would write to, and describes it if it exists.
func followLinks(path string) (string, fs.FileInfo, error) {
	for range maxSymlinks {
		info, err := os.Lstat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return path, nil, nil
		}
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return path, info, err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return path, nil, err
		}
		if dir, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = dir + target
		}
		path = target
	}
	return path, nil, &fs.PathError{Op: "write", Path: path, Err: syscall.ELOOP}
}
