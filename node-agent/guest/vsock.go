package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// These mirror src/runtimes/microvm/rust-vmm/vsock-stream.ts.
const (
	vsockPortNumber = 1
	// The first byte of a connection says what it is for.
	purposeCarry  = 'c'
	purposeHangUp = 'h'
)

const (
	afVsock = 40
	hostCID = 2
	anyCID  = 0xffffffff
)

// sockaddrVM is the kernel's struct sockaddr_vm.
type sockaddrVM struct {
	family, _ uint16
	port, cid uint32
	_         [4]byte
}

// relayPort is one byte stream over a series of connections, each of which carries on where the last one stopped. A VMM drops its
// vsock connections when it saves a guest, along with any bytes on their way, so the host first has the guest hang up.
type relayPort struct {
	changed *sync.Cond
	conn    io.ReadWriteCloser
}

func newRelayPort() *relayPort { return &relayPort{changed: sync.NewCond(&sync.Mutex{})} }

// take is called for one connection at a time, so that a request to hang up never ends a later one.
func (p *relayPort) take(conn io.ReadWriteCloser) {
	var purpose [1]byte
	if _, err := io.ReadFull(conn, purpose[:]); err != nil {
		conn.Close()
		return
	}
	if purpose[0] == purposeHangUp {
		defer conn.Close()
		conn = nil
	}
	p.changed.L.Lock()
	old := p.conn
	p.conn = conn
	p.changed.L.Unlock()
	p.changed.Broadcast()
	if old != nil {
		old.Close()
	}
}

// connectionAfter waits for a connection other than the one that has failed.
func (p *relayPort) connectionAfter(failed io.ReadWriteCloser) io.ReadWriteCloser {
	p.changed.L.Lock()
	defer p.changed.L.Unlock()
	for p.conn == nil || p.conn == failed {
		p.changed.Wait()
	}
	return p.conn
}

func (p *relayPort) Read(buffer []byte) (int, error) {
	for conn := p.connectionAfter(nil); ; conn = p.connectionAfter(conn) {
		if n, _ := conn.Read(buffer); n > 0 {
			return n, nil
		}
	}
}

func (p *relayPort) Write(data []byte) (int, error) {
	for conn, rest := p.connectionAfter(nil), data; ; conn = p.connectionAfter(conn) {
		n, _ := conn.Write(rest)
		if rest = rest[n:]; len(rest) == 0 {
			return len(data), nil
		}
	}
}

func listenOnVsock() (*relayPort, error) {
	const flags = syscall.SOCK_NONBLOCK | syscall.SOCK_CLOEXEC
	fd, err := syscall.Socket(afVsock, syscall.SOCK_STREAM|flags, 0)
	if err != nil {
		return nil, fmt.Errorf("open a vsock: %w", err)
	}
	address := sockaddrVM{family: afVsock, port: vsockPortNumber, cid: anyCID}
	if _, _, errno := syscall.Syscall(syscall.SYS_BIND, uintptr(fd), uintptr(unsafe.Pointer(&address)), unsafe.Sizeof(address)); errno != 0 {
		return nil, fmt.Errorf("bind a vsock: %w", errno)
	}
	if err := syscall.Listen(fd, 4); err != nil {
		return nil, err
	}
	listener, err := os.NewFile(uintptr(fd), "vsock").SyscallConn()
	if err != nil {
		return nil, err
	}
	port := newRelayPort()
	go listener.Read(func(fd uintptr) bool {
		for {
			var peer sockaddrVM
			size := uint32(unsafe.Sizeof(peer))
			conn, _, errno := syscall.Syscall6(syscall.SYS_ACCEPT4, fd, uintptr(unsafe.Pointer(&peer)), uintptr(unsafe.Pointer(&size)), flags, 0, 0)
			switch {
			case errno == syscall.EINTR || errno == syscall.ECONNABORTED:
			case errno != 0:
				return false
			case peer.cid == hostCID:
				port.take(os.NewFile(conn, "channel"))
			default:
				syscall.Close(int(conn))
			}
		}
	})
	return port, nil
}
