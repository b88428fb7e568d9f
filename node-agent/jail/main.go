// Command jail makes the system calls that Node can't, for the node agent.
//
//	jail serve                        answers the agent's requests on stdin and stdout
//	jail enter                        (started by serve) builds a jail around itself, then becomes the jailed program
//	jail hold                         (started by enter) keeps a user namespace alive until its stdin closes
//	jail supervise                    (in a gVisor sandbox's jail) runs runsc when asked, and watches the sandbox's memory
//	jail digest|checksum FILE...      prints their SHA-256 or CRC-32C, at a cost that follows their data and not their size
//	jail check-disk|flush-disk ROOT   says whether the disk under a root works; the second writes its cache out first
//	jail copy FILE TARGET             copies a sparse file
//	jail save-pages PID MAPPED PAGES [EARLIER]  saves the pages that a process has changed in its mapping of the file MAPPED
//	jail load-pages PID MAPPED PAGES  writes them into another's
//	jail merge-pages FILE PAGES TARGET  writes them over a copy of the file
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
	if err := dispatch(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "kilnbox-jail:", err)
		os.Exit(1)
	}
}

func dispatch(args []string) error {
	is := func(name string, count int) bool { return len(args) == 1+count && args[0] == name }
	switch {
	case is("serve", 0):
		return serve()
	case is("enter", 0):
		return enter()
	case is("supervise", 0):
		return supervise()
	case is("hold", 0):
		_, err := io.Copy(io.Discard, os.Stdin)
		return err
	case is("check-disk", 1), is("flush-disk", 1):
		return checkDisk(args[1], args[0] == "flush-disk")
	case is("copy", 2):
		return copySparse(args[1], args[2])
	case is("save-pages", 3), is("save-pages", 4):
		return savePages(args[1], args[2], args[3], args[4:]...)
	case is("load-pages", 3):
		return loadPages(args[1], args[2], args[3])
	case is("merge-pages", 3):
		return mergePages(args[1], args[2], args[3])
	case len(args) > 1 && hashes[args[0]] != nil:
		sum, err := hashFiles(hashes[args[0]](), args[1:])
		fmt.Printf("%x", sum)
		return err
	}
	return errors.New("this program is the node agent's helper, and has no such command")
}
