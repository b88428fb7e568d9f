package main

import (
	"archive/tar"
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"
)

const capabilityAttribute = "security.capability"

// treeRequest names an image's tree, as a build has left it.
type treeRequest struct {
	Path string
	// With these two, only what differs from the parent is wanted. Changes are the overlay's folders between the parent and Path.
	Parent  string
	Changes []string
}

type treeHeader struct {
	SizeBytes int64 `json:"sizeBytes"`
	Files     int   `json:"files"`
}

// visitEntry is given nil for a name that the parent has and the tree has not.
type visitEntry func(name string, info fs.FileInfo) error

// readTree sends a layer of an image as tar, after saying how large that will be.
func readTree(st *stream, request treeRequest) error {
	var total treeHeader
	counted := map[[2]uint64]string{}
	err := request.walk(func(name string, info fs.FileInfo) error {
		total.Files++
		total.SizeBytes += 512
		if info != nil && info.Mode().IsRegular() && earlierName(counted, name, info) == "" {
			total.SizeBytes += info.Size()
		}
		return st.ctx.Err()
	})
	if err != nil {
		return err
	}
	if err := st.queueMessage(total); err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(st, maxPayloadBytes)
	return errors.Join(request.pack(buffered), buffered.Flush())
}

func (t treeRequest) pack(to io.Writer) error {
	out, packed := tar.NewWriter(to), map[[2]uint64]string{}
	err := t.walk(func(name string, info fs.FileInfo) error {
		if info == nil {
			// Overlayfs takes the character device 0:0 for a whiteout.
			return out.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeChar, ModTime: time.Unix(0, 0), Format: tar.FormatGNU})
		}
		return addToLayer(out, t.Path+"/"+name, name, info, earlierName(packed, name, info))
	})
	return errors.Join(err, out.Close())
}

// earlierName gives the name under which a file with several has been met, or "" the first time.
func earlierName(met map[[2]uint64]string, name string, info fs.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	if !info.Mode().IsRegular() || stat.Nlink < 2 {
		return ""
	}
	earlier := met[[2]uint64{stat.Dev, stat.Ino}]
	if earlier == "" {
		met[[2]uint64{stat.Dev, stat.Ino}] = name
	}
	return earlier
}

// namelessInfo keeps tar from looking up the names of owners, which would be the builder's and not the image's.
type namelessInfo struct{ fs.FileInfo }

func (namelessInfo) Uname() (string, error) { return "", nil }
func (namelessInfo) Gname() (string, error) { return "", nil }

func addToLayer(out *tar.Writer, path, name string, info fs.FileInfo, linkedTo string) error {
	target, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(namelessInfo{info}, target)
	if err != nil {
		return err
	}
	header.Name, header.Format = name, tar.FormatGNU
	header.ModTime, header.AccessTime, header.ChangeTime = header.ModTime.Truncate(time.Second), time.Time{}, time.Time{}
	if linkedTo != "" {
		header.Typeflag, header.Linkname, header.Size = tar.TypeLink, linkedTo, 0
	}
	if header.Typeflag != tar.TypeReg {
		return out.WriteHeader(header)
	}
	var capabilities [64]byte
	if size, err := syscall.Getxattr(path, capabilityAttribute, capabilities[:]); err == nil {
		header.Format, header.PAXRecords = tar.FormatPAX, map[string]string{"SCHILY.xattr." + capabilityAttribute: string(capabilities[:size])}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := out.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(out, file, header.Size)
	return err
}

func (t treeRequest) walk(visit visitEntry) error {
	if t.Parent == "" {
		return t.walkEntry(".", []string{t.Path}, false, visit)
	}
	return t.walkEntry(".", t.Changes, true, visit)
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

func namesIn(dir string) ([]string, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.Readdirnames(0)
}

// walkEntry visits one entry, and below a folder what any of the changes has a name for. It enters no symlink in any of the trees.
func (t treeRequest) walkEntry(name string, changes []string, inParent bool, visit visitEntry) error {
	info, err := os.Lstat(t.Path + "/" + name)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && info.Mode().Type() == fs.ModeSocket) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := visit(name, info); err != nil || !info.IsDir() {
		return err
	}
	if inParent = inParent && isFolder(t.Parent+"/"+name); inParent {
		if err := t.walkRemoved(name, visit); err != nil {
			return err
		}
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(dir string) bool { return !isFolder(dir + "/" + name) })
	var touched []string
	for _, dir := range changes {
		names, err := namesIn(dir + "/" + name)
		if err != nil {
			return err
		}
		touched = append(touched, names...)
	}
	slices.Sort(touched)
	for _, child := range slices.Compact(touched) {
		if err := t.walkEntry(name+"/"+child, changes, inParent, visit); err != nil {
			return err
		}
	}
	return nil
}

// walkRemoved compares two listings, since a folder that was removed and made again has no whiteouts for what it held.
func (t treeRequest) walkRemoved(folder string, visit visitEntry) error {
	before, err := namesIn(t.Parent + "/" + folder)
	if err != nil {
		return err
	}
	now, err := namesIn(t.Path + "/" + folder)
	if err != nil {
		return err
	}
	slices.Sort(before)
	slices.Sort(now)
	for _, name := range before {
		if _, kept := slices.BinarySearch(now, name); !kept {
			if err := visit(folder+"/"+name, nil); err != nil {
				return err
			}
		}
	}
	return nil
}
