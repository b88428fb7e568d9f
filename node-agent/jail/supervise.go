package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const controlFd = 3

// supervisorRequest mirrors SupervisorRequest in src/runtimes/gvisor/supervisor.ts, which documents its fields.
type supervisorRequest struct {
	Argv            []string
	Start           *sandboxStart
	MaxDeletedBytes int64
}

type sandboxStart struct {
	Stdin, Stdout, PidFile string
	CPUs                   int
	Memory                 memoryWatch
}

type supervisorReply struct {
	ExitCode     int    `json:"exitCode"`
	Output       string `json:"output"`
	DeletedBytes int64  `json:"deletedBytes,omitempty"`
}

// supervisor is PID 1 of a gVisor sandbox's jail. It runs runsc there for the node agent, and ends when the sandbox does.
type supervisor struct {
	// Whether runsc is running.
	busy atomic.Bool
	pid  int
}

func supervise() error {
	// runsc has the same uid, and must not be able to read or steer this process.
	if _, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0); errno != 0 {
		return errno
	}
	socket := os.NewFile(controlFd, "control")
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	socket.Close()
	var s supervisor
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		var request supervisorRequest
		if json.NewDecoder(conn).Decode(&request) == nil {
			json.NewEncoder(conn).Encode(s.answer(request))
		}
		conn.Close()
	}
}

func (s *supervisor) answer(request supervisorRequest) supervisorReply {
	s.busy.Store(true)
	defer s.busy.Store(false)
	if request.MaxDeletedBytes > 0 {
		if bytes := deletedBytes(s.pid); bytes > request.MaxDeletedBytes {
			return supervisorReply{ExitCode: 1, DeletedBytes: bytes}
		}
	}
	var output tail
	cmd := exec.Command(request.Argv[0], request.Argv[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, &output, &output
	var err error
	if request.Start == nil {
		err = onOwnThread(cmd.Run)
	} else {
		err = s.start(cmd, *request.Start, &output)
	}
	if err != nil {
		fmt.Fprint(&output, err)
		return supervisorReply{ExitCode: 1, Output: output.String()}
	}
	return supervisorReply{Output: output.String()}
}

func (s *supervisor) start(cmd *exec.Cmd, start sandboxStart, output io.Writer) error {
	// Open both ways, so that the guest sees no end to either while there is no node agent.
	in, inErr := openPipe(start.Stdin)
	out, outErr := openPipe(start.Stdout)
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	defer in.Close()
	defer out.Close()
	complaints, stderr, err := os.Pipe()
	if err != nil {
		return err
	}
	drained := make(chan struct{})
	go func() {
		io.Copy(output, complaints)
		close(drained)
	}()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = in, out, stderr
	err = onOwnThread(func() error {
		if err := joinNamespace(guestNetworkPath, syscall.CLONE_NEWNET); err != nil {
			return err
		}
		return showingCPUs(start.CPUs, cmd.Run)
	})
	stderr.Close()
	if err != nil {
		// A sandbox that was half started may still hold the pipe.
		select {
		case <-drained:
		case <-time.After(100 * time.Millisecond):
		}
		return err
	}
	text, _ := os.ReadFile(start.PidFile)
	if s.pid, err = strconv.Atoi(strings.TrimSpace(string(text))); err != nil {
		return fmt.Errorf("read the sandbox's pid: %w", err)
	}
	go start.Memory.run(s.pid, &s.busy)
	go s.endWithSandbox(output)
	return nil
}

// The sandbox became this process's child when runsc ended.
func (s *supervisor) endWithSandbox(output io.Writer) {
	for err := error(syscall.EINTR); err == syscall.EINTR; {
		_, err = syscall.Wait4(s.pid, nil, 0, nil)
	}
	fmt.Fprint(os.Stderr, output)
	os.Exit(0)
}

func openPipe(path string) (*os.File, error) {
	fd, err := syscall.Open(path, syscall.O_RDWR|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	// A larger pipe only makes transfers faster, so a refusal is no matter.
	syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETPIPE_SZ, 512<<10)
	return os.NewFile(uintptr(fd), path), nil
}

// onOwnThread runs work on a thread that ends with it, so that work may change the thread.
func onOwnThread(work func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- work()
	}()
	return <-done
}

func joinNamespace(path string, kind uintptr) error {
	namespace, err := os.Open(path)
	if err != nil {
		return err
	}
	defer namespace.Close()
	if _, _, errno := syscall.RawSyscall(sysSetns, namespace.Fd(), kind, 0); errno != 0 {
		return fmt.Errorf("join %s: %w", path, errno)
	}
	return nil
}
