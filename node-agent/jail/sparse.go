package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

const (
	seekData  = 3
	seekHole  = 4
	pageBytes = 4096
)

// eachPage visits the pages of a file that aren't all zero, without reading its holes. It returns the file's size.
func eachPage(path string, visit func(offset int64, page []byte) error) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer := make([]byte, 64*pageBytes)
	var zeros [pageBytes]byte
	for offset := int64(0); ; {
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
			for at := 0; at < n; at += pageBytes {
				if page := buffer[at:min(n, at+pageBytes)]; string(page) != string(zeros[:len(page)]) {
					if err := visit(offset+int64(at), page); err != nil {
						return 0, err
					}
				}
			}
			offset += int64(n)
		}
	}
}

func copySparse(source, target string) error {
	out, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	size, err := eachPage(source, func(offset int64, page []byte) error {
		_, err := out.WriteAt(page, offset)
		return err
	})
	return errors.Join(err, out.Truncate(size), out.Close())
}

// printDigest gives the same answer for the same bytes, wherever the files' holes are.
func printDigest(paths []string) error {
	hash := sha256.New()
	for _, path := range paths {
		size, err := eachPage(path, func(offset int64, page []byte) error {
			fmt.Fprintf(hash, "page %d %d\n", offset, len(page))
			_, err := hash.Write(page)
			return err
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(hash, "end %d\n", size)
	}
	_, err := fmt.Printf("%x\n", hash.Sum(nil))
	return err
}
