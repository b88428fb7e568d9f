package main

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
)

const (
	maxSymlinks = 40
	// An upload up to this size waits in memory until it is whole. A larger one waits on the disk.
	maxHeldBytes    = 256 << 10
	temporaryPrefix = ".kilnbox-"
	temporaryLength = len(temporaryPrefix) + 26
)

// overwriting keeps two uploads to one file from mixing.
var overwriting [16]sync.Mutex

type writeOptions struct {
	mode *uint32
	// If given, they replace those of the `user.` namespace.
	attributes map[string]string
	// If given, the file becomes this user's.
	owner *syscall.Credential
	// The content reaches the disk before the call is answered.
	sync bool
}

func temporaryName() string { return temporaryPrefix + strings.ToLower(rand.Text()) }

func isTemporary(name string) bool {
	return len(name) == temporaryLength && strings.HasPrefix(name, temporaryPrefix)
}

// writeFile does what a shell's > does, but only once all of the content has arrived.
func (a *agent) writeFile(st *stream, request fileRequest) error {
	options := writeOptions{mode: request.Mode, attributes: request.Attributes, sync: !a.vmmWaitsForRoom}
	return request.act(func(a actor) error {
		options.owner = a.owner
		path, old, err := findTarget(a.path(request.Path))
		if err != nil {
			return err
		}
		var held bytes.Buffer
		if _, err := io.CopyN(&held, st, maxHeldBytes); err != nil && err != io.EOF {
			return err
		}
		if old == nil {
			if err := a.makeParents(path); err != nil {
				return err
			}
		}
		switch whole := io.MultiReader(&held, st); {
		case held.Len() < maxHeldBytes:
			err = writeInPlace(path, &held, int64(held.Len()), options)
		case old == nil:
			// No one has it open, so a rename serves, and saves a copy. Watchers still expect to see it written.
			if err = replaceFile(path, whole, nil, options); err == nil {
				announceWrite(path)
			}
		default:
			err = writeBySpool(path, whole, options)
		}
		return aboutFile(path, err)
	})
}

// aboutFile names the caller's file in an error, and not a temporary one.
func aboutFile(path string, err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return &fs.PathError{Op: "write", Path: path, Err: errno}
	}
	return err
}

func announceWrite(path string) {
	if file, err := os.OpenFile(path, os.O_WRONLY, 0); err == nil {
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			file.Truncate(info.Size())
		}
	}
}

// writeBySpool collects the content in a file with no name. Another thread makes that, as root, since the user may be allowed to
// write to no folder.
func writeBySpool(path string, content io.Reader, options writeOptions) (err error) {
	var spool *os.File
	made := make(chan error)
	go func() {
		var err error
		if spool, err = os.OpenFile("/"+temporaryName(), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			os.Remove(spool.Name())
		}
		made <- err
	}()
	if err := <-made; err != nil {
		return err
	}
	defer spool.Close()
	size, err := copyContent(spool, content)
	if err != nil {
		return err
	}
	return writeInPlace(path, io.NewSectionReader(spool, 0, size), size, options)
}

func copyContent(file *os.File, content io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{file}, content, make([]byte, maxPayloadBytes))
}

// writeInPlace keeps a file's inode, and so its owner, its other names and its readers.
func writeInPlace(path string, content io.Reader, size int64, options writeOptions) error {
	file, err := createFile(path, options.mode != nil)
	isNew := err == nil
	if errors.Is(err, fs.ErrExist) {
		file, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	}
	// A program that is running can't be written to, but it can be replaced.
	if old, _ := os.Lstat(path); errors.Is(err, syscall.ETXTBSY) {
		return replaceFile(path, content, old, options)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	var stat syscall.Stat_t
	if err := syscall.Fstat(int(file.Fd()), &stat); err != nil {
		return err
	}
	lock := &overwriting[stat.Ino%uint64(len(overwriting))]
	lock.Lock()
	defer lock.Unlock()
	if !isNew {
		if err := empty(file, size-stat.Blocks*512); err != nil {
			return err
		}
	}
	if err = fill(file, content, options); err != nil && isNew {
		os.Remove(path)
	}
	return err
}

// empty refuses if the disk hasn't this much more room, so that a full one doesn't cost the old content.
func empty(file *os.File, moreBytes int64) error {
	var disk syscall.Statfs_t
	// The files of /proc and /sys are on no disk.
	if syscall.Fstatfs(int(file.Fd()), &disk) == nil && disk.Blocks > 0 && moreBytes > int64(disk.Bavail)*disk.Bsize {
		return syscall.ENOSPC
	}
	return file.Truncate(0)
}

// createFile makes a private file if its mode is to be set later.
func createFile(path string, private bool) (*os.File, error) {
	mode := fs.FileMode(0o666)
	if private {
		mode = 0o600
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
}

// replaceFile puts a new file in the place of any old one, by a rename.
func replaceFile(path string, content io.Reader, old fs.FileInfo, options writeOptions) error {
	dir, _ := filepath.Split(path)
	file, err := createFile(dir+temporaryName(), old != nil || options.mode != nil)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if old != nil {
		// Only root can give a file away; anyone else becomes the owner, as with an editor that saves by renaming.
		stat := old.Sys().(*syscall.Stat_t)
		file.Chown(int(stat.Uid), int(stat.Gid))
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := fill(file, content, options); err != nil {
		return err
	}
	// A mount point, such as /etc/hostname, can't be replaced.
	if err = syscall.Rename(file.Name(), path); err != syscall.EBUSY {
		return err
	}
	written, err := os.Open(file.Name())
	if err != nil {
		return err
	}
	defer written.Close()
	return writeInPlace(path, written, 0, writeOptions{})
}

func fill(file *os.File, content io.Reader, options writeOptions) error {
	if _, err := copyContent(file, content); err != nil {
		return err
	}
	// What is on no disk can't be synced.
	if options.sync {
		if err := file.Sync(); err != nil && !errors.Is(err, syscall.EINVAL) {
			return err
		}
	}
	if err := setAttributes(file.Name(), options.attributes); err != nil {
		return err
	}
	return errors.Join(give(file.Name(), options.owner), setMode(file.Name(), options.mode))
}

func setAttributes(path string, attributes map[string]string) error {
	if attributes == nil {
		return nil
	}
	for name := range userAttributesOf(path) {
		syscall.Removexattr(path, name)
	}
	for name, value := range attributes {
		if err := syscall.Setxattr(path, name, []byte(value), 0); err != nil {
			return err
		}
	}
	return nil
}

// findTarget finds the file that opening path would write to, and describes it if it exists. It refuses one that the user can't write to.
func findTarget(path string) (string, fs.FileInfo, error) {
	path, old, err := followLinks(path)
	if err != nil {
		return path, nil, err
	}
	if _, name := filepath.Split(path); name == "" || name == "." || name == ".." {
		return path, nil, aboutFile(path, syscall.EISDIR)
	}
	if old == nil {
		return path, nil, nil
	}
	if err := requireRegular(path, old); err != nil {
		return path, nil, err
	}
	const atFdCwd, atEaccess, writable = -100, 0x200, 2
	return path, old, aboutFile(path, syscall.Faccessat(atFdCwd, path, writable, atEaccess))
}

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
