package main

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// command is a request to run something.
type command struct {
	scope
	ID string
	// Two starts with one id are the same start if this matches.
	Fingerprint string
	Cmd         string
	Argv        []string
	Env         map[string]string
	Stdin       []byte
	OpenStdin   bool
	TimeoutMs   int64
	Pty         *terminalSize
	// Makes the process wait for a reader, rather than lose output that none has seen.
	Backpressure bool
	// The same, but it lapses whenever its readers have all left.
	Lossless bool
	// The caller's own words, which a list gives back while it runs.
	Note string
	// Only remembered here, for the next handshake's answer.
	KeepAwake bool
}

// plan is a command with everything looked up.
type plan struct {
	actor
	program   string
	argv, env []string
}

func (c command) plan() (plan, error) {
	a, err := c.resolve()
	if err != nil {
		return plan{}, err
	}
	if info, err := os.Stat(a.cwd); err != nil || !info.IsDir() {
		return plan{}, faultf("invalid_request", "The working folder %q doesn't exist in the sandbox. Make it first, or choose another.", a.cwd)
	}
	env := map[string]string{"HOME": a.home, "USER": a.name, "LOGNAME": a.name, "PWD": a.cwd, "SHELL": defaultShell()}
	maps.Copy(env, c.Env)
	p := plan{actor: a, argv: c.Argv}
	if len(p.argv) == 0 && c.Cmd == "" {
		p.argv = []string{defaultShell()}
	} else if len(p.argv) == 0 {
		p.argv = []string{defaultShell(), "-c", c.Cmd}
	}
	for name, value := range env {
		p.env = append(p.env, name+"="+value)
	}
	p.program = findProgram(p.argv[0], env["PATH"], a)
	return p, nil
}

func (p plan) attributes(files []uintptr) *syscall.ProcAttr {
	return &syscall.ProcAttr{Dir: p.cwd, Env: p.env, Files: files, Sys: &syscall.SysProcAttr{Setsid: true, Credential: &p.credential}}
}

func defaultShell() string {
	if isProgram("/bin/bash") {
		return "/bin/bash"
	}
	return "/bin/sh"
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// findProgram returns "" if there is none, which exec then refuses with ENOENT.
func findProgram(name, searchPath string, a actor) string {
	if strings.Contains(name, "/") {
		return name
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if candidate := a.path(filepath.Join(dir, name)); isProgram(candidate) {
			return candidate
		}
	}
	return ""
}

// shellExitCode gives the code with which a shell reports a program that it couldn't run, or 0 if the fault is another.
func shellExitCode(err error) int {
	switch err {
	case syscall.ENOENT, syscall.ENOTDIR:
		return 127
	case syscall.EACCES, syscall.ENOEXEC, syscall.EISDIR, syscall.E2BIG, syscall.ELOOP, syscall.ETXTBSY, syscall.ENAMETOOLONG:
		return 126
	}
	return 0
}
