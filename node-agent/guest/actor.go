package main

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"
)

// scope says on whose behalf, and from where, a call acts. Commands and file calls all go through it.
type scope struct {
	User string // a name or a number, with an optional ":group"
	Cwd  string // the user's home if empty, and relative to it if relative
	// For a file call: it has root's permissions, and what it makes is the user's.
	AsRoot bool
}

type actor struct {
	name, home, cwd string
	credential      syscall.Credential
	// Who is to own what is made, if the kernel won't see to that.
	owner *syscall.Credential
}

func (s scope) resolve() (actor, error) {
	name, group, hasGroup := strings.Cut(s.User, ":")
	a, err := lookUpUser(name)
	if err != nil {
		return a, err
	}
	if hasGroup {
		if found, err := user.LookupGroup(group); err == nil {
			group = found.Gid
		}
		if a.credential.Gid, err = parseID(group); err != nil {
			return a, faultf("invalid_request", "There is no group %q in the sandbox. Name one from its /etc/group, or a number.", group)
		}
	}
	a.cwd = a.home
	if s.Cwd != "" {
		a.cwd = a.path(s.Cwd)
	} else if info, err := os.Stat(a.home); err != nil || !info.IsDir() {
		a.cwd = "/"
	}
	return a, nil
}

func lookUpUser(name string) (actor, error) {
	// Root needs no look-up, so the sandbox stays usable whatever was done to its /etc/passwd.
	if name == "root" || name == "0" {
		return actor{name: "root", home: "/root"}, nil
	}
	found, err := user.Lookup(name)
	if err != nil {
		found, err = user.LookupId(name)
	}
	if err != nil {
		uid, err := parseID(name)
		if err != nil {
			return actor{}, faultf("invalid_request", "There is no user %q in the sandbox. Name one from its /etc/passwd, or a number.", name)
		}
		// In root's group, as under Docker.
		return actor{name: name, home: "/", credential: syscall.Credential{Uid: uid}}, nil
	}
	a := actor{name: found.Username, home: found.HomeDir}
	if a.credential.Uid, err = parseID(found.Uid); err == nil {
		a.credential.Gid, err = parseID(found.Gid)
	}
	if err != nil {
		return a, faultf("invalid_request", "The user %q has an id above 65535, which only a microVM has. Give it a lower one.", name)
	}
	groups, _ := found.GroupIds()
	for _, text := range groups {
		if gid, err := parseID(text); err == nil {
			a.credential.Groups = append(a.credential.Groups, gid)
		}
	}
	return a, nil
}

// idBits is 16 where the host maps the sandbox's ids to its own.
var idBits = 16

func parseID(text string) (uint32, error) {
	id, err := strconv.ParseUint(text, 10, idBits)
	return uint32(id), err
}

// path makes a name absolute. It isn't cleaned, since "link/.." is for the kernel to resolve.
func (a actor) path(name string) string {
	switch {
	case filepath.IsAbs(name):
		return name
	case name == "~" || strings.HasPrefix(name, "~/"):
		return a.home + name[1:]
	}
	return strings.TrimSuffix(a.cwd, "/") + "/" + name
}

// act runs work with the actor's file permissions, so that the kernel decides what is allowed and who owns what is made.
func (s scope) act(work func(actor) error) error {
	a, err := s.resolve()
	if err != nil {
		return err
	}
	c := a.credential
	if s.AsRoot {
		a.owner = &c
	}
	if s.AsRoot || (c.Uid == 0 && c.Gid == 0) {
		return work(a)
	}
	done := make(chan error, 1)
	go func() {
		// Never unlocked: the thread ends with this goroutine, and its identity with it.
		runtime.LockOSThread()
		groups := append(c.Groups, c.Gid)
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETGROUPS, uintptr(len(groups)), uintptr(unsafe.Pointer(&groups[0])), 0); errno != 0 {
			done <- errno
			return
		}
		// The effective ids alone, and for this thread alone. gVisor has no setfsuid.
		const unchanged = ^uintptr(0)
		for _, call := range [][2]uintptr{{syscall.SYS_SETRESGID, uintptr(c.Gid)}, {syscall.SYS_SETRESUID, uintptr(c.Uid)}} {
			if _, _, errno := syscall.RawSyscall(call[0], unchanged, call[1], unchanged); errno != 0 {
				done <- errno
				return
			}
		}
		defer func() {
			if cause := recover(); cause != nil {
				done <- faultf("internal", "the guest agent panicked: %v", cause)
			}
		}()
		done <- work(a)
	}()
	return <-done
}
