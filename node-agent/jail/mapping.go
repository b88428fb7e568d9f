package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

const (
	sysProcessVMReadv  = 310
	sysProcessVMWritev = 311

	// Bits of an entry in /proc/PID/pagemap.
	pagePresent    = 1 << 63
	pageSwapped    = 1 << 62
	pageFileBacked = 1 << 61
)

// mapping is where another process has a file mapped.
type mapping struct {
	pid    int
	pieces []piece
	size   int64
}

// piece is a part of the file, and where it is mapped. A mapping's pieces are in the file's order.
type piece struct {
	address      uintptr
	offset, size int64
}

// findMapping takes the file's path as that process sees it. All of the file must be mapped, privately and once.
func findMapping(pidText, path string) (mapping, error) {
	pid, err := strconv.Atoi(pidText)
	if err != nil {
		return mapping{}, err
	}
	maps, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return mapping{}, err
	}
	file, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", pid, path))
	if err != nil {
		return mapping{}, err
	}
	found, unexpected := mapping{pid: pid}, fmt.Errorf("process %d has %s mapped in an unexpected way", pid, path)
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var offset int64
		var mode string
		if !strings.HasSuffix(line, " "+path+"\n") {
			continue
		}
		if _, err := fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &mode, &offset); err != nil {
			return mapping{}, err
		}
		if mode != "rw-p" {
			return mapping{}, unexpected
		}
		found.pieces = append(found.pieces, piece{start, offset, int64(end - start)})
	}
	slices.SortFunc(found.pieces, func(a, b piece) int { return cmp.Compare(a.offset, b.offset) })
	for _, each := range found.pieces {
		if each.offset != found.size {
			return mapping{}, unexpected
		}
		found.size += each.size
	}
	if found.size != file.Size() {
		return mapping{}, fmt.Errorf("process %d has %d bytes of %s mapped, not %d", pid, found.size, path, file.Size())
	}
	return found, nil
}

// eachPage says of each page whether it is the process's own. A write is what turns a page of the file into one of those.
func (m mapping) eachPage(visit func(page uint32, changed bool) error) error {
	pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", m.pid))
	if err != nil {
		return err
	}
	defer pagemap.Close()
	buffer := make([]byte, 256<<10)
	for _, each := range m.pieces {
		for page, pages := int64(0), each.size/pageBytes; page < pages; {
			entries := buffer[:min(int64(len(buffer)), 8*(pages-page))]
			if _, err := pagemap.ReadAt(entries, 8*(int64(each.address/pageBytes)+page)); err != nil {
				return err
			}
			for ; len(entries) > 0; entries, page = entries[8:], page+1 {
				entry := binary.NativeEndian.Uint64(entries)
				changed := entry&(pagePresent|pageSwapped) != 0 && entry&pageFileBacked == 0
				if err := visit(uint32(each.offset/pageBytes+page), changed); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// transfer copies a batch from or to the process, in one system call.
func (m mapping) transfer(call uintptr, b batch) error {
	var remote [][2]uintptr
	for _, run := range b.runs {
		from, until := int64(run.First)*pageBytes, (int64(run.First)+int64(run.Count))*pageBytes
		for _, each := range m.pieces {
			if start, end := max(from, each.offset), min(until, each.offset+each.size); start < end {
				remote = append(remote, [2]uintptr{each.address + uintptr(start-each.offset), uintptr(end - start)})
			}
		}
	}
	local := syscall.Iovec{Base: unsafe.SliceData(b.data), Len: uint64(len(b.data))}
	n, _, errno := syscall.Syscall6(call, uintptr(m.pid), uintptr(unsafe.Pointer(&local)), 1,
		uintptr(unsafe.Pointer(&remote[0])), uintptr(len(remote)), 0)
	if errno != 0 {
		return fmt.Errorf("copy the memory of process %d: %w", m.pid, errno)
	}
	if int(n) != len(b.data) {
		return fmt.Errorf("only %d of %d bytes of process %d could be copied", n, len(b.data), m.pid)
	}
	return nil
}
