package main

import (
	"fmt"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
)

// An ext4 inode has room for one block of attributes.
const maxAttributeBytes = 4096

// fileDetail is what takes more than an lstat to find.
type fileDetail struct {
	Owner string `json:"owner"`
	Group string `json:"group"`
	// Where a symlink leads in the end, unless it is broken.
	Resolved     string `json:"resolved,omitempty"`
	ResolvedType string `json:"resolvedType,omitempty"`
	// Those of the `user.` namespace.
	Attributes map[string]string `json:"attributes"`
}

// accountNames remembers the names for a uid and a gid, through one listing.
type accountNames map[[2]uint32][2]string

func (known accountNames) of(uid, gid uint32) [2]string {
	names, found := known[[2]uint32{uid, gid}]
	if !found {
		names = [2]string{fmt.Sprint(uid), fmt.Sprint(gid)}
		if owner, err := user.LookupId(names[0]); err == nil {
			names[0] = owner.Username
		}
		if group, err := user.LookupGroupId(names[1]); err == nil {
			names[1] = group.Name
		}
		known[[2]uint32{uid, gid}] = names
	}
	return names
}

func detailOf(entry fileEntry, known accountNames) *fileDetail {
	names := known.of(entry.UID, entry.GID)
	detail := &fileDetail{Owner: names[0], Group: names[1], Attributes: userAttributesOf(entry.Path)}
	if entry.Type == "symlink" {
		detail.Resolved, _ = filepath.EvalSymlinks(entry.Path)
		target, _ := describeFile(detail.Resolved)
		detail.ResolvedType = target.Type
	}
	return detail
}

func userAttributesOf(path string) map[string]string {
	attributes, buffer := map[string]string{}, make([]byte, maxAttributeBytes)
	size, _ := syscall.Listxattr(path, buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if !strings.HasPrefix(name, "user.") {
			continue
		}
		// The values share one buffer, which bounds them all together.
		if size, err := syscall.Getxattr(path, name, buffer); err == nil && size <= len(buffer) {
			attributes[name], buffer = string(buffer[:size]), buffer[size:]
		}
	}
	return attributes
}
