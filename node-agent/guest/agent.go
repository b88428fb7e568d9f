package main

import (
	"encoding/json"
	"os"
)

// kernel is what the agent runs on.
type kernel int

const (
	hostKernel kernel = iota
	microVMKernel
	gvisorKernel
)

type agent struct {
	cgroups   *cgroupTree
	processes *processTable
	contexts  contextTable
	watches   watchTable
	kernel    kernel
	identity  identity
	freezer   freezer
	slots     volumeSlots
	// QEMU holds a write until the host's disk has room. Every other runtime fails it.
	vmmWaitsForRoom bool
	// Closed once set-up is done, if the image's init is waiting for that.
	setUp *os.File
	calls map[string]func(*stream, []byte) error
}

func newAgent(cgroups *cgroupTree, kernel kernel) *agent {
	a := &agent{cgroups: cgroups, processes: newProcessTable(cgroups), kernel: kernel, identity: identity{ownsKernel: kernel != hostKernel}}
	a.watches.all = map[string]*keptWatch{}
	a.calls = map[string]func(*stream, []byte) error{
		"setup":           call(a.setup),
		"resize":          call(a.resize),
		"handshake":       call(a.handshake),
		"freeze":          call(a.freeze),
		"mount":           call(a.mountVolume),
		"measure":         call(a.measure),
		"exec":            call(a.exec),
		"process.start":   call(a.startProcess),
		"process.list":    call(a.listProcesses),
		"process.get":     call(a.getProcess),
		"process.output":  call(a.streamOutput),
		"process.stdin":   call(a.writeStdin),
		"process.stdinAt": call(a.writeStdinAt),
		"process.signal":  call(a.signalProcess),
		"process.resize":  call(a.resizeProcess),
		"code.run":        call(a.runCell),
		"context.create":  call(a.createContext),
		"context.list":    call(a.listContexts),
		"context.control": call(a.controlContext),
		"port.list":       call(listPorts),
		"port.dial":       call(dial),
		"trust":           call(trust),
		"file.stat":       call(statFile),
		"file.list":       call(listFiles),
		"file.change":     a.committed(commitNames, call(changeFile)),
		"file.watch":      call(watchFiles),
		"file.search":     call(searchFiles),
		"file.replace":    call(a.replaceInFile),
		"address.dial":    call(dial),
		"file.poll":       call(a.pollWatch),
		"archive.read":    call(readArchive),
		"tree.read":       call(readTree),
		"archive.write":   a.committed(commitAll, call(writeArchive)),
		"file.read":       call(readFile),
		"file.write":      a.committed(commitNames, call(a.writeFile)),
	}
	return a
}

func call[Request any](handler func(*stream, Request) error) func(*stream, []byte) error {
	return func(st *stream, text []byte) error {
		var request Request
		if err := json.Unmarshal(text, &request); err != nil {
			return err
		}
		return handler(st, request)
	}
}

func (a *agent) handle(st *stream) (err error) {
	// A bug in one call must not end PID 1, and the sandbox with it.
	defer func() {
		if cause := recover(); cause != nil {
			err = faultf("internal", "the guest agent panicked: %v", cause)
		}
	}()
	text, err := st.readMessage()
	if err != nil {
		return err
	}
	var envelope struct {
		Call    string
		Request json.RawMessage
	}
	if err := json.Unmarshal(text, &envelope); err != nil {
		return err
	}
	handler, known := a.calls[envelope.Call]
	if !known {
		return faultf("unsupported", "This sandbox's guest agent predates %q. Create a new sandbox.", envelope.Call)
	}
	return handler(st, envelope.Request)
}
