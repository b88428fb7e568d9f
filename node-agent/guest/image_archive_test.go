package main

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// makeTree takes "folder/", "link->target", "hard=>file" and "file".
func makeTree(t *testing.T, entries string) string {
	root := t.TempDir()
	for _, entry := range strings.Fields(entries) {
		var err error
		if name, target, isLink := strings.Cut(entry, "->"); isLink {
			err = os.Symlink(target, filepath.Join(root, name))
		} else if name, target, isLink := strings.Cut(entry, "=>"); isLink {
			err = os.Link(filepath.Join(root, target), filepath.Join(root, name))
		} else if strings.HasSuffix(entry, "/") {
			err = os.MkdirAll(filepath.Join(root, entry), 0o755)
		} else {
			err = os.WriteFile(filepath.Join(root, entry), []byte(entry), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func TestLayerHasWhatDiffersFromItsParent(t *testing.T) {
	for _, c := range []struct{ title, parent, first, second, tree, want string }{
		{"a new file", "a/ a/old b/ b/old", "a/ a/new", "", "a/ a/old a/new b/ b/old", "5. 5./a 0./a/new"},
		{"a removed file", "a/ a/old", "a/ a/old", "", "a/", "5. 5./a 3./a/old"},
		{"a file that came and went", "old", "new", "new", "old", "5."},
		{"a folder that was made again", "a/b/ a/x a/b/y", "a/b/ a/b/z", "", "a/b/ a/b/z", "5. 5./a 3./a/x 5./a/b 3./a/b/y 0./a/b/z"},
		{"a folder that became a symlink", "", "a/b/ a/b/x", "c/b/ c/b/x a->c", "c/b/ c/b/x a->c", "5. 2./a 5./c 5./c/b 0./c/b/x"},
		{"a symlink that became a folder", "c/b/ c/b/x a->c", "a/b/", "", "c/b/ c/b/x a/b/", "5. 5./a 5./a/b"},
		{"hard links, and a name that isn't UTF-8", "", "a \xff=>a", "", "a \xff=>a", "5. 0./a 1./\xff"},
	} {
		var archive bytes.Buffer
		changes := []string{makeTree(t, c.first), makeTree(t, c.second)}
		if err := (treeRequest{makeTree(t, c.tree), makeTree(t, c.parent), changes}).pack(&archive); err != nil {
			t.Fatal(c.title, err)
		}
		var got []string
		for in := tar.NewReader(&archive); ; {
			header, err := in.Next()
			if err != nil {
				break
			}
			got = append(got, string(header.Typeflag)+header.Name)
		}
		if !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: got %q, want %q", c.title, got, c.want)
		}
	}
}
