package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"syscall"
)

const (
	seekData  = 3
	seekHole  = 4
	fiClone   = 0x40049409
	pageBytes = 4096
)

// eachRun visits the runs of a file's pages that aren't all zero, without reading its holes. It returns the file's size.
func eachRun(file *os.File, visit func(offset int64, run []byte) error) (int64, error) {
	buffer := make([]byte, 64*pageBytes)
	for offset := int64(0); ; {
		var err error
		if offset, err = file.Seek(offset, seekData); errors.Is(err, syscall.ENXIO) {
			return file.Seek(0, io.SeekEnd)
		} else if err != nil {
			return 0, err
		}
		end, err := file.Seek(offset, seekHole)
		if err != nil {
			return 0, err
		}
		for offset -= offset % pageBytes; offset < end; {
			wanted := min(int64(len(buffer)), (end-offset+pageBytes-1)/pageBytes*pageBytes)
			n, err := file.ReadAt(buffer[:wanted], offset)
			if n == 0 || (err != nil && err != io.EOF) {
				return 0, err
			}
			if err := splitAtZeros(offset, buffer[:n], visit); err != nil {
				return 0, err
			}
			offset += int64(n)
		}
	}
}

func splitAtZeros(offset int64, data []byte, visit func(offset int64, run []byte) error) error {
	var zeros [pageBytes]byte
	for start := 0; start < len(data); start += pageBytes {
		end := start
		for end < len(data) {
			page := data[end:min(len(data), end+pageBytes)]
			if string(page) == string(zeros[:len(page)]) {
				break
			}
			end += len(page)
		}
		if end > start {
			if err := visit(offset+int64(start), data[start:end]); err != nil {
				return err
			}
		}
		start = end
	}
	return nil
}

// copySparse makes a reflink where the file system has them.
func copySparse(source, target string) error {
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, _, errno := syscall.Syscall(syscall.SYS_IOCTL, out.Fd(), fiClone, in.Fd()); errno == 0 {
		return out.Close()
	}
	size, err := eachRun(in, func(offset int64, run []byte) error {
		_, err := out.WriteAt(run, offset)
		return err
	})
	return errors.Join(err, out.Truncate(size), out.Close())
}

// A digest names content. A checksum only finds damage, and takes a tenth of the time.
var hashes = map[string]func() hash.Hash{
	"digest":   sha256.New,
	"checksum": func() hash.Hash { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) },
}

// hashFiles gives the same answer for the same bytes, wherever the files' holes are.
func hashFiles(sum hash.Hash, paths []string) ([]byte, error) {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		size, err := eachRun(file, func(offset int64, run []byte) error {
			for at := 0; at < len(run); at += pageBytes {
				page := run[at:min(len(run), at+pageBytes)]
				fmt.Fprintf(sum, "page %d %d\n", offset+int64(at), len(page))
				sum.Write(page)
			}
			return nil
		})
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
		fmt.Fprintf(sum, "end %d\n", size)
	}
	return sum.Sum(nil), nil
}
