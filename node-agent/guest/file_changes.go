package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type changeRequest struct {
	fileRequest
	Action string
	// Where to move to, or what a symlink points at.
	To        string
	Recursive bool
}

func changeFile(_ *stream, request changeRequest) error {
	return request.act(func(a actor) error {
		path := a.path(request.Path)
		switch request.Action {
		case "mkdir":
			if err := a.makeFolders(path); err != nil {
				return err
			}
			return setMode(path, request.Mode)
		case "chmod":
			return setMode(path, request.Mode)
		case "move":
			return a.move(path, a.path(request.To))
		case "symlink":
			return a.symlink(request.To, path)
		case "remove":
			return remove(path, request.Recursive)
		}
		return faultf("unsupported", "This sandbox's guest agent can't %q a file.", request.Action)
	})
}

func setMode(path string, mode *uint32) error {
	if mode == nil {
		return nil
	}
	if err := syscall.Chmod(path, *mode); err != nil {
		return &fs.PathError{Op: "chmod", Path: path, Err: err}
	}
	return nil
}

// give does nothing without an owner, or to a file that is that user's already.
func give(path string, owner *syscall.Credential) error {
	var stat syscall.Stat_t
	if owner == nil || (syscall.Lstat(path, &stat) == nil && stat.Uid == owner.Uid) {
		return nil
	}
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}

// makeFolders is `mkdir -p`, and gives each folder that it makes to the actor's owner.
func (a actor) makeFolders(path string) error {
	if _, err := os.Stat(path); a.owner == nil || !errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(path, 0o777)
	}
	if err := a.makeParents(path); err != nil {
		return err
	}
	if os.Mkdir(path, 0o777) == nil {
		return give(path, a.owner)
	}
	// Another call may have made it meanwhile.
	return os.MkdirAll(path, 0o777)
}

func (a actor) makeParents(path string) error {
	dir, _ := filepath.Split(strings.TrimRight(path, "/"))
	return a.makeFolders("/" + strings.TrimPrefix(dir, "/"))
}

// move is rename(2): it replaces a file or an empty folder, and doesn't cross file systems.
func (a actor) move(from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	if err := a.makeParents(to); err != nil {
		return err
	}
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "move", Old: from, New: to, Err: err}
	}
	return nil
}

func (a actor) symlink(target, path string) error {
	if err := a.makeParents(path); err != nil {
		return err
	}
	return os.Symlink(target, path)
}

// remove succeeds if the path is already gone, so that it is safe to repeat.
func remove(path string, recursive bool) error {
	if filepath.Clean(path) == "/" {
		return faultf("EINVAL", "The root folder can't be removed. Delete the sandbox instead.")
	}
	err := os.Remove(path)
	if recursive && errors.Is(err, syscall.ENOTEMPTY) {
		err = os.RemoveAll(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
