package main

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const (
	maxWatchedFolders = 8192
	maxDepth          = 128
	watchedEvents     = syscall.IN_CREATE | syscall.IN_MODIFY | syscall.IN_DELETE | syscall.IN_MOVE | syscall.IN_ATTRIB | syscall.IN_DELETE_SELF
)

type watchRequest struct {
	fileRequest
	Recursive bool
}

type fileEvent struct {
	Type string `json:"type"`
	Path string `json:"path"`
}

type eventSink interface {
	queueMessage(any) error
	flush() error
}

type watcher struct {
	st        eventSink
	fd        int
	root      string
	recursive bool
	folders   map[int32]string
}

func watchFiles(st *stream, request watchRequest) error { return watch(st.ctx, st, request) }

func watch(ctx context.Context, st eventSink, request watchRequest) error {
	return request.act(func(a actor) error {
		fd, err := syscall.InotifyInit1(syscall.IN_CLOEXEC | syscall.IN_NONBLOCK)
		if err != nil {
			return faultf("sandbox_busy", "The sandbox has no room for another watch (%v). Close one.", err)
		}
		events := os.NewFile(uintptr(fd), "inotify")
		defer events.Close()
		w := watcher{st, fd, a.folderPath(request.Path), request.Recursive, map[int32]string{}}
		if err := w.addTree(w.root, false); err != nil {
			return err
		}
		// A deadline, since closing would let the descriptor's number pass to another file while we still use it.
		defer context.AfterFunc(ctx, func() { events.SetReadDeadline(longAgo) })()
		buffer := make([]byte, 64<<10)
		for err = w.emit("ready", w.root); err == nil && len(w.folders) > 0; {
			var n int
			if err = st.flush(); err == nil {
				n, err = events.Read(buffer)
			}
			for rest := buffer[:n]; err == nil && len(rest) > 0; {
				size := syscall.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
				name := strings.TrimRight(string(rest[syscall.SizeofInotifyEvent:size]), "\x00")
				err = w.handle(int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[4:]), name)
				rest = rest[size:]
			}
		}
		return err
	})
}

func (w *watcher) emit(kind, path string) error { return w.st.queueMessage(fileEvent{kind, path}) }

func (w *watcher) add(dir string) error {
	id, err := syscall.InotifyAddWatch(w.fd, dir, watchedEvents|syscall.IN_ONLYDIR|syscall.IN_EXCL_UNLINK)
	if err == syscall.ENOSPC || len(w.folders) >= maxWatchedFolders {
		return faultf("invalid_request", "%s has too many folders to watch; the limit is %d. Watch a part of it.", w.root, maxWatchedFolders)
	}
	if err != nil {
		return &fs.PathError{Op: "watch", Path: dir, Err: err}
	}
	w.folders[int32(id)] = dir
	return nil
}

// addTree reports what a new folder already holds, since that may have been made before the folder was watched.
func (w *watcher) addTree(dir string, isNew bool) error {
	if err := w.add(dir); err != nil || !w.recursive {
		return err
	}
	return walk(dir, maxDepth, nil, func(entry fileEntry) error {
		if isNew && !isTemporary(filepath.Base(entry.Path)) {
			if err := w.emit("create", entry.Path); err != nil {
				return err
			}
		}
		if entry.Type == "directory" {
			return unlessPathError(w.add(entry.Path))
		}
		return nil
	}, unlessPathError)
}

// unlessPathError passes over a folder that has gone again, or that this user may not read.
func unlessPathError(err error) error {
	if about := new(fs.PathError); errors.As(err, &about) {
		return nil
	}
	return err
}

func (w *watcher) handle(id int32, mask uint32, name string) error {
	if mask&syscall.IN_Q_OVERFLOW != 0 {
		return w.emit("overflow", w.root)
	}
	dir, known := w.folders[id]
	if mask&syscall.IN_IGNORED != 0 {
		delete(w.folders, id)
	}
	if mask&syscall.IN_DELETE_SELF != 0 && dir == w.root {
		return w.emit("remove", dir)
	}
	if !known || name == "" || isTemporary(name) {
		return nil
	}
	path, isTree := childPath(dir, name), w.recursive && mask&syscall.IN_ISDIR != 0
	switch {
	case mask&(syscall.IN_CREATE|syscall.IN_MOVED_TO) != 0:
		if err := w.emit("create", path); err != nil || !isTree {
			return err
		}
		return unlessPathError(w.addTree(path, true))
	case mask&syscall.IN_MOVED_FROM != 0:
		for id, folder := range w.folders {
			if isTree && strings.HasPrefix(folder+"/", path+"/") {
				syscall.InotifyRmWatch(w.fd, uint32(id))
				delete(w.folders, id)
			}
		}
		return w.emit("rename", path)
	case mask&syscall.IN_DELETE != 0:
		return w.emit("remove", path)
	case mask&syscall.IN_MODIFY != 0:
		return w.emit("write", path)
	}
	return w.emit("chmod", path)
}
