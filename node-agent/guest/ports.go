package main

import (
	"cmp"
	"encoding/hex"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxListedPorts  = 1024
	socketTimeout   = 10 * time.Second
	smallPieceBytes = 16 << 10
)

type connection interface {
	io.ReadWriteCloser
	CloseWrite() error
}

type listener struct {
	Port    uint16     `json:"port"`
	Address netip.Addr `json:"address"`
}

type portRequest struct {
	Port uint16
	// A Unix socket to dial, in place of the port.
	Path string
	// HOST:PORT, as the sandbox itself would reach it, in place of the port.
	Address   string
	TimeoutMs int64
	// After a small piece of the server's output, wait this long for more to gather.
	GatherMs int64
}

// gathering is for a server that writes a little at a time. Each piece costs a message at every hop to the client.
type gathering struct {
	io.Writer
	wait time.Duration
}

func (g gathering) Write(data []byte) (int, error) {
	written, err := g.Writer.Write(data)
	if len(data) < smallPieceBytes {
		time.Sleep(g.wait)
	}
	return written, err
}

// listeners reads the kernel's tables, in which an address is hex, in 32-bit words of the machine's byte order.
func listeners() []listener {
	found := []listener{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			fields := strings.Fields(line)
			if len(fields) < 4 || fields[3] != "0A" {
				continue
			}
			addressText, portText, _ := strings.Cut(fields[1], ":")
			bytes, _ := hex.DecodeString(addressText)
			for word := range slices.Chunk(bytes, 4) {
				slices.Reverse(word)
			}
			address, _ := netip.AddrFromSlice(bytes)
			port, _ := strconv.ParseUint(portText, 16, 16)
			found = append(found, listener{uint16(port), address.Unmap()})
		}
	}
	slices.SortFunc(found, func(a, b listener) int { return cmp.Or(cmp.Compare(a.Port, b.Port), a.Address.Compare(b.Address)) })
	return slices.Compact(found)
}

// listPorts waits for the port, if it is given one.
func listPorts(st *stream, request portRequest) error {
	deadline := time.Now().Add(time.Duration(request.TimeoutMs) * time.Millisecond)
	for {
		found := slices.DeleteFunc(listeners(), func(l listener) bool { return request.Port != 0 && l.Port != request.Port })
		if len(found) > 0 || time.Now().After(deadline) {
			return st.queueMessage(found[:min(len(found), maxListedPorts)])
		}
		select {
		case <-st.ctx.Done():
			return st.ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// connectLocally reaches a listener at whichever of the guest's own addresses it has.
func connectLocally(st *stream, port uint16) (connection, error) {
	try := func(address netip.Addr) *net.TCPConn {
		conn, _ := (&net.Dialer{KeepAlive: -1}).DialContext(st.ctx, "tcp", netip.AddrPortFrom(address, port).String())
		tcp, _ := conn.(*net.TCPConn)
		return tcp
	}
	for _, address := range []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()} {
		if conn := try(address); conn != nil {
			return conn, nil
		}
	}
	for _, l := range listeners() {
		if l.Port == port {
			if conn := try(l.Address); conn != nil {
				return conn, nil
			}
		}
	}
	return nil, faultf("port_closed", "Nothing in the sandbox listens on port %d. Start the server, or wait for it.", port)
}

// connectToSocket waits a while for a server that is starting again. Without the socket's folder, there never was one.
func connectToSocket(st *stream, path string) (connection, error) {
	for deadline := time.Now().Add(socketTimeout); time.Now().Before(deadline); {
		if conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: path}); err == nil {
			return conn, nil
		}
		if _, err := os.Stat(filepath.Dir(path)); err != nil {
			return nil, err
		}
		select {
		case <-st.ctx.Done():
			return nil, st.ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil, faultf("port_closed", "Nothing in the sandbox listens at %s.", path)
}

func connect(st *stream, request portRequest) (connection, error) {
	if request.Path != "" {
		return connectToSocket(st, request.Path)
	}
	if request.Address == "" {
		return connectLocally(st, request.Port)
	}
	conn, err := (&net.Dialer{Timeout: socketTimeout}).DialContext(st.ctx, "tcp", request.Address)
	if err != nil {
		return nil, faultf("port_closed", "The sandbox can't reach %s. Check the address, and the sandbox's egress rules.", request.Address)
	}
	return conn.(*net.TCPConn), nil
}

// dial sends a message once it is connected, then data, then another message when the server has no more.
func dial(st *stream, request portRequest) error {
	conn, err := connect(st, request)
	if err != nil {
		return err
	}
	defer conn.Close()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		if _, err := io.Copy(conn, st); err == nil {
			conn.CloseWrite()
		}
	}()
	go func() {
		<-st.ctx.Done()
		conn.Close()
	}()
	say := func() error { return cmp.Or(st.queueMessage(struct{}{}), st.flush()) }
	if err := say(); err != nil {
		return err
	}
	if _, err := io.Copy(gathering{st, time.Duration(request.GatherMs) * time.Millisecond}, conn); err != nil {
		return faultf("bad_gateway", "The server on port %d cut the connection. See its output.", request.Port)
	}
	if err := say(); err != nil {
		return err
	}
	<-sent
	return nil
}
