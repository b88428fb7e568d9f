package main

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

const maxArchiveLinksAndFolders = 200_000

// readArchive sends what is in a folder, as tar. Devices, sockets and pipes are left out.
func readArchive(st *stream, request fileRequest) error {
	return request.act(func(a actor) error {
		root := a.folderPath(request.Path)
		if _, err := namesAfter(root, "\xff"); err != nil {
			return err
		}
		if err := st.queueMessage(fileHeader{}); err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(st, maxPayloadBytes)
		out := tar.NewWriter(buffered)
		// Deeper than a path can be long, so that nothing is left out for its depth.
		err := walk(root, syscall.PathMax, nil, func(entry fileEntry) error {
			return addToArchive(out, entry, strings.TrimPrefix(entry.Path, childPath(root, "")))
		}, func(err error) error { return err })
		if err != nil {
			return err
		}
		return errors.Join(out.Close(), buffered.Flush())
	})
}

func addToArchive(out *tar.Writer, entry fileEntry, name string) error {
	header := tar.Header{Name: name, Mode: int64(entry.Mode), Uid: int(entry.UID), Gid: int(entry.GID), ModTime: time.Unix(entry.ModifiedAtMs/1000, 0)}
	switch entry.Type {
	case "directory":
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return out.WriteHeader(&header)
	case "symlink":
		header.Typeflag, header.Linkname = tar.TypeSymlink, entry.Target
		return out.WriteHeader(&header)
	case "other":
		return nil
	}
	file, err := os.OpenFile(entry.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size = entry.SizeBytes
	if err := out.WriteHeader(&header); err != nil {
		return err
	}
	if _, err = io.CopyN(out, file, header.Size); err == io.EOF {
		return faultf("EBUSY", "%s shrank while it was read. Stop what writes to it, and try again.", entry.Path)
	}
	return err
}

// unpacker writes an archive's entries into a folder, each file whole or not at all. The acting user owns the new ones.
type unpacker struct {
	actor    actor
	root     string
	symlinks map[string]bool
	// Set last, since a folder's own mode may forbid writing to it.
	folders []tar.Header
}

func writeArchive(st *stream, request fileRequest) error {
	return request.act(func(a actor) error {
		u := unpacker{actor: a, root: a.folderPath(request.Path), symlinks: map[string]bool{}}
		if err := os.MkdirAll(u.root, 0o777); err != nil {
			return err
		}
		err := u.unpack(bufio.NewReader(st))
		if errors.Is(err, tar.ErrHeader) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
			return faultf("invalid_request", "The body isn't a whole tar archive, plain or gzipped (%v). What came before the fault was unpacked.", err)
		}
		return err
	})
}

func (u *unpacker) unpack(body *bufio.Reader) (err error) {
	var source io.Reader = body
	if magic, _ := body.Peek(2); string(magic) == "\x1f\x8b" {
		if source, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	for in := tar.NewReader(source); err == nil; {
		var header *tar.Header
		if header, err = in.Next(); err == nil {
			err = u.add(header, in)
		}
	}
	if err != io.EOF {
		return err
	}
	for _, folder := range slices.Backward(u.folders) {
		syscall.Chmod(folder.Name, uint32(folder.Mode))
		os.Chtimes(folder.Name, time.Time{}, folder.ModTime)
	}
	// An archive may be padded after its end, and the sender waits for all of it to be read.
	_, err = io.Copy(io.Discard, source)
	return err
}

// place refuses a name that leaves the folder, by itself or through a symlink of the archive's.
func (u *unpacker) place(name string) (string, error) {
	inside := filepath.Clean(strings.TrimLeft(name, "/"))
	escapes := !filepath.IsLocal(inside)
	for dir := filepath.Dir(inside); dir != "." && !escapes; dir = filepath.Dir(dir) {
		escapes = u.symlinks[childPath(u.root, dir)]
	}
	if escapes {
		return "", faultf("invalid_request", "The archive's entry %q leads out of its folder. Make the archive from inside that folder.", name)
	}
	return childPath(u.root, inside), nil
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	path, err := u.place(header.Name)
	if err != nil || header.Typeflag == tar.TypeXGlobalHeader || strings.HasSuffix(path, "/.") {
		return err
	}
	if len(u.folders)+len(u.symlinks) >= maxArchiveLinksAndFolders {
		return faultf("invalid_request", "An archive may have %d folders and symlinks. Send it in parts.", maxArchiveLinksAndFolders)
	}
	mode := uint32(header.Mode) & 0o1777
	// An entry replaces a symlink, and is never written through one. A folder may be merged into one that was there.
	if old, _ := describeFile(path); old.Type == "symlink" && (header.Typeflag != tar.TypeDir || u.symlinks[path]) {
		delete(u.symlinks, path)
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	switch header.Typeflag {
	case tar.TypeDir:
		u.folders = append(u.folders, tar.Header{Name: path, Mode: int64(mode), ModTime: header.ModTime})
		return os.MkdirAll(path, 0o777)
	case tar.TypeReg, tar.TypeGNUSparse:
		// As tar does, it replaces a file and doesn't write into it.
		path, old, err := findTarget(path)
		if err == nil {
			err = u.actor.makeParents(path)
		}
		if err == nil {
			err = aboutFile(path, replaceFile(path, content, old, writeOptions{mode: &mode}))
		}
		if err != nil {
			return err
		}
		return os.Chtimes(path, time.Time{}, header.ModTime)
	case tar.TypeSymlink:
		u.symlinks[path] = true
		syscall.Unlink(path)
		return u.actor.symlink(header.Linkname, path)
	case tar.TypeLink:
		original, err := u.place(header.Linkname)
		if err != nil || original == path {
			return err
		}
		u.symlinks[path] = u.symlinks[original]
		syscall.Unlink(path)
		return errors.Join(u.actor.makeParents(path), os.Link(original, path))
	}
	return faultf("invalid_request", "The archive's entry %q is a device or a pipe. Leave it out.", header.Name)
}
