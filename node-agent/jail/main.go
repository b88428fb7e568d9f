// Command jail makes the system calls that Node can't, for the node agent.
//
//	jail serve           answers the agent's requests on stdin and stdout
//	jail enter           (started by serve) builds a jail around itself, then becomes the jailed program
//	jail hold            (started by enter) keeps a user namespace alive until its stdin closes
//	jail digest FILE...  prints a SHA-256 of the files, at a cost that follows their data and not their size
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
)

// enter changes its own thread's cgroups and credentials and then execs, so all of it must happen on the main thread.
func init() { runtime.LockOSThread() }

func main() {
	err := errors.New("usage: kilnbox-jail serve|enter|hold|digest")
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "serve":
			err = serve()
		case "enter":
			err = enter()
		case "hold":
			_, err = io.Copy(io.Discard, os.Stdin)
		case "digest":
			err = printDigest(os.Args[2:])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "kilnbox-jail:", err)
		os.Exit(1)
	}
}
