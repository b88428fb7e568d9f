package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

type fileEntry struct {
	Path         string      `json:"path"`
	Type         string      `json:"type"`
	SizeBytes    int64       `json:"sizeBytes"`
	Mode         uint32      `json:"mode"`
	UID          uint32      `json:"uid"`
	GID          uint32      `json:"gid"`
	ModifiedAtMs int64       `json:"modifiedAtMs"`
	Target       string      `json:"target,omitempty"`
	Detail       *fileDetail `json:"detail,omitempty"`
}

type listRequest struct {
	fileRequest
	Depth, Limit int
	// The last entry of the page before, relative to Path. It is bytes, since a name need not be UTF-8.
	After []byte
}

type listItem struct {
	Entry *fileEntry `json:"entry,omitempty"`
	Next  []byte     `json:"next,omitempty"`
}

// describeFile doesn't follow a symlink.
func describeFile(path string) (fileEntry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return fileEntry{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	entry := fileEntry{path, "other", info.Size(), stat.Mode & 0o7777, stat.Uid, stat.Gid, info.ModTime().UnixMilli(), "", nil}
	switch info.Mode().Type() {
	case 0:
		entry.Type = "file"
	case fs.ModeDir:
		entry.Type = "directory"
	case fs.ModeSymlink:
		entry.Type = "symlink"
		entry.Target, _ = os.Readlink(path)
	}
	return entry, nil
}

func childPath(dir, name string) string { return strings.TrimSuffix(dir, "/") + "/" + name }

// folderPath tidies the end of a folder's name, since it begins the name of all that is in it.
func (a actor) folderPath(name string) string {
	path := a.path(name)
	if strings.Contains(path, "..") {
		return path
	}
	return filepath.Clean(path)
}

func statFile(st *stream, request fileRequest) error {
	return request.act(func(a actor) error {
		entry, err := describeFile(a.path(request.Path))
		if err != nil {
			return err
		}
		if request.Detail {
			entry.Detail = detailOf(entry, accountNames{})
		}
		return st.queueMessage(entry)
	})
}

var errPageFull = errors.New("the page is full")

func listFiles(st *stream, request listRequest) error {
	return request.act(func(a actor) error {
		root := a.folderPath(request.Path)
		var after []string
		if len(request.After) > 0 {
			after = strings.Split(string(request.After), "/")
		}
		sent, last, names := 0, "", accountNames{}
		err := walk(root, request.Depth, after, func(entry fileEntry) error {
			if sent == request.Limit {
				return errPageFull
			}
			sent, last = sent+1, entry.Path
			if request.Detail {
				entry.Detail = detailOf(entry, names)
			}
			return st.queueMessage(listItem{Entry: &entry})
		}, func(error) error { return nil })
		if err == errPageFull {
			return st.queueMessage(listItem{Next: []byte(strings.TrimPrefix(last, childPath(root, "")))})
		}
		return err
	})
}

// walk visits a tree in order of name, each folder before what is in it, starting after the given path. It follows no
// symlink, and passes over what vanishes meanwhile. unreadable decides about a folder below that it may not enter.
func walk(dir string, depth int, after []string, visit func(fileEntry) error, unreadable func(error) error) error {
	descend := func(path string, after []string) error {
		if depth <= 1 {
			return nil
		}
		err := walk(path, depth-1, after, visit, unreadable)
		var opening *fs.PathError
		if !errors.As(err, &opening) || opening.Path != path {
			return err
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			return nil
		}
		return unreadable(err)
	}
	last := ""
	if len(after) > 0 {
		last = after[0]
		if entry, _ := describeFile(childPath(dir, last)); entry.Type == "directory" {
			if err := descend(entry.Path, after[1:]); err != nil {
				return err
			}
		}
	}
	for {
		names, err := namesAfter(dir, last)
		if err != nil {
			return err
		}
		for _, last = range names {
			entry, err := describeFile(childPath(dir, last))
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				err = unreadable(err)
			} else if err = visit(entry); err == nil && entry.Type == "directory" {
				err = descend(entry.Path, nil)
			} else if err == filepath.SkipDir {
				err = nil
			}
			if err != nil {
				return err
			}
		}
		if len(names) < namesPerBatch {
			return nil
		}
	}
}

const namesPerBatch = 20_000

// namesAfter gives the next batch of a folder's names in order, without ever holding all of a huge one.
func namesAfter(dir, after string) ([]string, error) {
	file, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var names []string
	for err == nil {
		var more []string
		more, err = file.Readdirnames(namesPerBatch)
		names = append(names, slices.DeleteFunc(more, func(name string) bool { return name <= after })...)
		slices.Sort(names)
		names = names[:min(len(names), namesPerBatch)]
	}
	if err != io.EOF {
		return nil, err
	}
	return names, nil
}
