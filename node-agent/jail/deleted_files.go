package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

const overlayMagic = 0x794c7630

// deletedBytes adds up the deleted files of a sandbox's disk that the process still has open.
func deletedBytes(pid int) (total int64) {
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	descriptors := map[uint64]int{}
	for _, path := range paths {
		if target, _ := os.Readlink(path); !strings.HasSuffix(target, " (deleted)") {
			continue
		}
		var file syscall.Stat_t
		var disk syscall.Statfs_t
		if syscall.Stat(path, &file) == nil && syscall.Statfs(path, &disk) == nil && disk.Type == overlayMagic {
			// gVisor has two or more for a file that its guest has open. After a restore it keeps one even once the file is closed.
			if descriptors[file.Ino]++; descriptors[file.Ino] == 2 {
				total += file.Size
			}
		}
	}
	return total
}
