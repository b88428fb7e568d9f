package main

import (
	"bytes"
	"math"
	"math/rand"
	"testing"
)

// Whatever is written, what can be read back is in order, is what was written at that offset, includes the start and the
// end of each stream, and is bounded.
func TestOutputLogAgainstAModel(t *testing.T) {
	for seed := range int64(9) {
		random := rand.New(rand.NewSource(seed))
		var log outputLog
		var written, sources []byte
		var bySource, kept [2][]byte
		largest := []int{2, 500, chunkBytes}[seed%3]
		for range 30_000_000 / (largest + 500) {
			source, data := random.Intn(5)/4, make([]byte, 1+random.Intn(largest))
			random.Read(data)
			log.append(source, data, math.MaxInt64)
			written, bySource[source] = append(written, data...), append(bySource[source], data...)
			sources = append(sources, bytes.Repeat([]byte{byte(source)}, len(data))...)
		}
		for offset := int64(0); ; {
			source, c, found := log.from(offset)
			if !found {
				break
			}
			if c.offset < offset || !bytes.Equal(c.data, written[c.offset:c.end()]) || bytes.Contains(sources[c.offset:c.end()], []byte{byte(1 - source)}) {
				t.Fatalf("seed %d: wrong chunk at %d", seed, offset)
			}
			// Stopping inside a chunk is what a reader that reconnects does.
			c.data = c.data[:1+random.Intn(len(c.data))]
			kept[source], offset = append(kept[source], c.data...), c.end()
		}
		for source, all := range bySource {
			if !bytes.HasPrefix(kept[source], all[:1000]) || !bytes.HasSuffix(kept[source], all[len(all)-1000:]) {
				t.Fatalf("seed %d: source %d lost its start or its end", seed, source)
			}
		}
		if held := loggedBytes.Load(); held > 2*(headBytes+tailBytes+2*(chunkBytes+chunkOverhead)) {
			t.Fatalf("seed %d: the log holds %d bytes", seed, held)
		}
		if log.discard(); loggedBytes.Load() != 0 {
			t.Fatalf("seed %d: %d bytes are still charged", seed, loggedBytes.Load())
		}
	}
}
