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
			if err := os.MkdirAll(path, 0o777); err != nil {
				return err
			}
			return setMode(path, request.Mode)
		case "chmod":
			return setMode(path, request.Mode)
		case "move":
			return move(path, a.path(request.To))
		case "symlink":
			return symlink(request.To, path)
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

func makeParents(path string) error {
	dir, _ := filepath.Split(strings.TrimRight(path, "/"))
	return os.MkdirAll("/"+strings.TrimPrefix(dir, "/"), 0o777)
}

// move is rename(2): it replaces a file or an empty folder, and doesn't cross file systems.
func move(from, to string) error {
	if _, err := os.Lstat(from); err != nil {
		return err
	}
	if err := makeParents(to); err != nil {
		return err
	}
	if err := syscall.Rename(from, to); err != nil {
		return &os.LinkError{Op: "move", Old: from, New: to, Err: err}
	}
	return nil
}

func symlink(target, path string) error {
	if err := makeParents(path); err != nil {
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
