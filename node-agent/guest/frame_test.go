package main

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"math/rand"
	"testing"
	"testing/iotest"
)

func testHello(random *rand.Rand) ([]byte, uint32) {
	nonce := make([]byte, nonceBytes)
	random.Read(nonce)
	nonce[0] |= 0x80
	return append([]byte(helloMagic), nonce...), binary.BigEndian.Uint32(nonce)
}

// A host may die at any byte. Its successor must be heard, and the torn frame must never be delivered changed, even if its
// payload looks like a hello.
func TestResynchronizesAfterACutAtAnyByte(t *testing.T) {
	random := rand.New(rand.NewSource(1))
	oldHello, oldTag := testHello(random)
	newHello, newTag := testHello(random)
	decoy, _ := testHello(random)
	torn := frame{frameData, 1, append(decoy, "and more"...)}
	old := appendFrame(bytes.Clone(oldHello), oldTag, torn)

	for cut := range len(old) + 1 {
		wire := append(bytes.Clone(old[:cut]), make([]byte, maxFrameBytes)...)
		wire = appendFrame(append(wire, newHello...), newTag, frame{frameMessage, 1, []byte("fresh")})
		in := bufio.NewReaderSize(iotest.HalfReader(bytes.NewReader(wire)), maxFrameBytes)

		var payloads []string
		for hello, err := readHello(in); err == nil; hello, err = readHello(in) {
			if bytes.Equal(hello, decoy) {
				t.Fatalf("cut at %d: user data was taken for a hello", cut)
			}
			tag := binary.BigEndian.Uint32(hello[len(helloMagic):])
			for f, err := readFrame(in, tag); err == nil; f, err = readFrame(in, tag) {
				payloads = append(payloads, string(f.payload))
			}
		}
		if cut == len(old) && len(payloads) > 0 && payloads[0] == string(torn.payload) {
			payloads = payloads[1:]
		}
		if len(payloads) != 1 || payloads[0] != "fresh" {
			t.Fatalf("cut at %d: got %d frames, beginning with %q", cut, len(payloads), payloads[:min(3, len(payloads))])
		}
	}
}
