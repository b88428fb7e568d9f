package main

import (
	"bytes"
	"io"
	"math/rand"
	"net"
	"testing"
)

func dialPort(port *relayPort, purpose byte) net.Conn {
	host, guest := net.Pipe()
	go host.Write([]byte{purpose})
	port.take(guest)
	return host
}

func TestNoByteIsLostOrRepeatedWhenTheGuestHangsUp(t *testing.T) {
	for seed := range int64(50) {
		random := rand.New(rand.NewSource(seed))
		sent := make([]byte, 50_000)
		random.Read(sent)
		port := newRelayPort()
		go port.Write(sent)
		var received bytes.Buffer
		for received.Len() < len(sent) {
			conn := dialPort(port, purposeCarry)
			io.CopyN(&received, conn, int64(min(random.Intn(9000), len(sent)-received.Len())))
			dialPort(port, purposeHangUp)
			io.Copy(&received, conn)
		}
		if !bytes.Equal(received.Bytes(), sent) {
			t.Fatalf("seed %d: the host got other bytes than were written", seed)
		}
	}
}

func TestReadingGoesOnWithTheNextHost(t *testing.T) {
	port := newRelayPort()
	go func() {
		for _, part := range []string{"one ", "two"} {
			conn := dialPort(port, purposeCarry)
			conn.Write([]byte(part))
			conn.Close()
		}
	}()
	text := make([]byte, len("one two"))
	if io.ReadFull(port, text); string(text) != "one two" {
		t.Fatalf("it read %q", text)
	}
}
