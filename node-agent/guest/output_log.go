package main

import (
	"sort"
	"sync/atomic"
)

const (
	// Of each of stdout and stderr, a log keeps this much from the start and this much from the end.
	headBytes = 256 << 10
	tailBytes = 768 << 10
	// While all logs together hold more than their budget, those that grow keep only a short tail.
	logBudgetBytes = 24 << 20
	shortTailBytes = 64 << 10
	chunkBytes     = 32 << 10
	chunkOverhead  = 64
	maxResultBytes = 8 << 20
)

// loggedBytes is what all logs hold.
var loggedBytes atomic.Int64

type chunk struct {
	offset int64
	data   []byte
}

func (c chunk) end() int64 { return c.offset + int64(len(c.data)) }
func (c chunk) cost() int  { return len(c.data) + chunkOverhead }

type chunkList struct {
	chunks []chunk
	cost   int
}

// outputLog holds a process's stdout and stderr under one run of offsets, in the order in which they were read. Each is
// bounded alone, so that a flood on one can't push out the error message on the other. Its owner does the locking.
type outputLog struct {
	heads, tails [2]chunkList
	headClosed   [2]bool
	end          int64
	// A cell's results, as lines of JSON.
	results            []byte
	omittedResultBytes int
	// For each of those lines, how much output there was when it came.
	resultOffsets []int64
}

func (l *chunkList) add(offset int64, data []byte) {
	last := len(l.chunks) - 1
	if last >= 0 && l.chunks[last].end() == offset && len(l.chunks[last].data)+len(data) <= chunkBytes {
		l.chunks[last].data = append(l.chunks[last].data, data...)
		l.charge(len(data))
		return
	}
	l.chunks = append(l.chunks, chunk{offset, append([]byte(nil), data...)})
	l.charge(len(data) + chunkOverhead)
}

func (l *chunkList) charge(cost int) {
	l.cost += cost
	loggedBytes.Add(int64(cost))
}

// append adds at most chunkBytes to source 0 (stdout) or 1 (stderr). It drops nothing at or after keepFrom.
func (l *outputLog) append(source int, data []byte, keepFrom int64) {
	overBudget := loggedBytes.Load() > logBudgetBytes
	head, tail := &l.heads[source], &l.tails[source]
	l.headClosed[source] = l.headClosed[source] || head.cost >= headBytes || overBudget
	if l.headClosed[source] {
		tail.add(l.end, data)
	} else {
		head.add(l.end, data)
	}
	l.end += int64(len(data))

	limit := tailBytes
	if overBudget {
		limit = shortTailBytes
	}
	for len(tail.chunks) > 1 && tail.cost-tail.chunks[0].cost() >= limit && tail.chunks[0].end() <= keepFrom {
		tail.charge(-tail.chunks[0].cost())
		tail.chunks[0] = chunk{}
		tail.chunks = tail.chunks[1:]
	}
}

// addResult keeps a line if it fits. A short one gets some room to spare, so that plots can't crowd out an error.
func (l *outputLog) addResult(line []byte, size int) {
	room := maxResultBytes
	if size <= shortTailBytes {
		room += 4 * shortTailBytes
	}
	if line == nil || len(l.results)+size > room {
		l.omittedResultBytes += size
		return
	}
	l.results, l.resultOffsets = append(l.results, line...), append(l.resultOffsets, l.end)
	loggedBytes.Add(int64(size))
}

// from returns the first bytes still held at or after offset. They are never written to again.
func (l *outputLog) from(offset int64) (source int, found chunk, ok bool) {
	for i, list := range []*chunkList{&l.heads[0], &l.heads[1], &l.tails[0], &l.tails[1]} {
		at := sort.Search(len(list.chunks), func(n int) bool { return list.chunks[n].end() > offset })
		if at < len(list.chunks) && (!ok || list.chunks[at].offset < found.offset) {
			source, found, ok = i%2, list.chunks[at], true
		}
	}
	if skip := offset - found.offset; ok && skip > 0 {
		found = chunk{offset, found.data[skip:]}
	}
	return source, found, ok
}

func (l *outputLog) discard() {
	loggedBytes.Add(-int64(len(l.results)))
	l.results, l.resultOffsets = nil, nil
	for _, list := range []*chunkList{&l.heads[0], &l.heads[1], &l.tails[0], &l.tails[1]} {
		list.charge(-list.cost)
		list.chunks = nil
	}
}
