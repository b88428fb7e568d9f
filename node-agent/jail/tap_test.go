package main

import (
	"runtime"
	"syscall"
	"testing"
)

func TestOnlyATapThatIsUpTakesAFrame(t *testing.T) {
	// The thread is never unlocked, so it ends with the test, and its namespace with it.
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		t.Skip("only root can make a network namespace:", err)
	}
	send := func(name string, open func(string) (int, error)) error {
		fd, err := open(name)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(fd)
		_, err = syscall.Write(fd, make([]byte, 100))
		return err
	}
	if down, up := send("tap0", openTap), send("tap1", openTapUp); down != syscall.EIO || up != nil {
		t.Fatalf("down: %v; up: %v", down, up)
	}
}
