package main

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
)

// A file of pages is a series of batches, in little-endian: a 32-bit count of runs; for each run, its first page and its
// number of pages, in 32 bits each; and then the runs' bytes.
const maxBatchPages = 256

type pageRun struct{ First, Count uint32 }

type batch struct {
	runs []pageRun
	data []byte
}

// batcher gathers pages, in rising order, into batches.
type batcher struct {
	runs   []pageRun
	pages  int
	buffer [maxBatchPages * pageBytes]byte
	take   func(batch) error
}

func (b *batcher) add(page uint32) error {
	if last := len(b.runs) - 1; last >= 0 && b.runs[last].First+b.runs[last].Count == page {
		b.runs[last].Count++
	} else {
		b.runs = append(b.runs, pageRun{page, 1})
	}
	if b.pages++; b.pages < maxBatchPages {
		return nil
	}
	return b.flush()
}

func (b *batcher) flush() error {
	full := batch{b.runs, b.buffer[:b.pages*pageBytes]}
	b.runs, b.pages = b.runs[:0], 0
	if len(full.runs) == 0 {
		return nil
	}
	return b.take(full)
}

func (b batch) writeTo(out io.Writer) error {
	header, _ := binary.Append(binary.LittleEndian.AppendUint32(nil, uint32(len(b.runs))), binary.LittleEndian, b.runs)
	if _, err := out.Write(header); err != nil {
		return err
	}
	_, err := out.Write(b.data)
	return err
}

var errBadPages = errors.New("the file of pages is damaged")

// eachBatch gives only runs that lie within a memory of that size.
func eachBatch(file io.Reader, memoryBytes int64, visit func(batch) error) error {
	in, buffer := bufio.NewReader(file), make([]byte, maxBatchPages*pageBytes)
	for {
		var count uint32
		if err := binary.Read(in, binary.LittleEndian, &count); err == io.EOF {
			return nil
		} else if err != nil || count == 0 || count > maxBatchPages {
			return errBadPages
		}
		runs, pages := make([]pageRun, count), int64(0)
		if binary.Read(in, binary.LittleEndian, runs) != nil {
			return errBadPages
		}
		for _, run := range runs {
			if pages += int64(run.Count); pages > maxBatchPages || (int64(run.First)+int64(run.Count))*pageBytes > memoryBytes {
				return errBadPages
			}
		}
		if _, err := io.ReadFull(in, buffer[:pages*pageBytes]); err != nil {
			return errBadPages
		}
		if err := visit(batch{runs, buffer[:pages*pageBytes]}); err != nil {
			return err
		}
	}
}

// savePages writes the pages that a stopped process has changed in its private mapping of a file. If that file was merged
// from a base and earlier pages, those are written too, so that the result goes over the same base.
func savePages(pid, mapped, path string, earlier ...string) error {
	memory, err := findMapping(pid, mapped)
	if err != nil {
		return err
	}
	merged := make([]bool, memory.size/pageBytes)
	for _, name := range earlier {
		if err := markPages(name, merged); err != nil {
			return err
		}
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return err
	}
	batches := &batcher{take: func(b batch) error {
		if err := memory.transfer(sysProcessVMReadv, b); err != nil {
			return err
		}
		return b.writeTo(out)
	}}
	err = memory.eachPage(func(page uint32, changed bool) error {
		if changed || merged[page] {
			return batches.add(page)
		}
		return nil
	})
	if err == nil {
		err = batches.flush()
	}
	return errors.Join(err, out.Close())
}

func markPages(path string, marks []bool) error {
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	return eachBatch(in, int64(len(marks))*pageBytes, func(b batch) error {
		for _, run := range b.runs {
			for page := range run.Count {
				marks[run.First+page] = true
			}
		}
		return nil
	})
}

func loadPages(pid, mapped, path string) error {
	memory, err := findMapping(pid, mapped)
	if err != nil {
		return err
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	return eachBatch(in, memory.size, func(b batch) error { return memory.transfer(sysProcessVMWritev, b) })
}

// mergePages makes a memory file that is the base with the pages over it.
func mergePages(base, path, target string) error {
	if err := copySparse(base, target); err != nil {
		return err
	}
	in, err := os.Open(path)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	var stat syscall.Stat_t
	if err = syscall.Fstat(int(out.Fd()), &stat); err == nil {
		err = eachBatch(in, stat.Size, func(b batch) error {
			for _, run := range b.runs {
				size := int(run.Count) * pageBytes
				if _, err := out.WriteAt(b.data[:size], int64(run.First)*pageBytes); err != nil {
					return fmt.Errorf("merge: %w", err)
				}
				b.data = b.data[size:]
			}
			return nil
		})
	}
	return errors.Join(err, out.Close())
}
