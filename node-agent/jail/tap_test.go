package main

import (
	"runtime"
	"syscall"
	"testing"
)

func TestANewTapTakesAFrame(t *testing.T) {
	// The thread is never unlocked, so it ends with the test, and its namespace with it.
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		t.Skip("only root can make a network namespace:", err)
	}
	fd, err := openTap("tap0")
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	if _, err := syscall.Write(fd, make([]byte, 100)); err != nil {
		t.Fatal(err)
	}
}
