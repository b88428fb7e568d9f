package main

import (
	"io"
	"strings"
)

const (
	maxHostsBytes = 16 << 20
	loopbackLines = "127.0.0.1 localhost\n::1 localhost ip6-localhost ip6-loopback\n"
	// By this, the line with the sandbox's own name is found again after a boot.
	ownLineMark = " # this sandbox\n"
)

// updateHosts puts the sandbox's name in /etc/hosts. That is an ordinary file on the disk, and the rest of it is the user's.
func updateHosts(name string) {
	file, err := openSystemFile("/etc/hosts")
	if err != nil {
		return
	}
	defer file.Close()
	if text, err := io.ReadAll(io.LimitReader(file, maxHostsBytes)); err == nil && len(text) < maxHostsBytes {
		overwrite(file, []byte(hostsWith(string(text), name)))
	}
}

func hostsWith(text, name string) string {
	if !strings.Contains(text, "localhost") {
		text = loopbackLines + text
	}
	var lines strings.Builder
	own, found := "127.0.1.1 "+name+ownLineMark, false
	for line := range strings.Lines(text) {
		if strings.HasSuffix(line, ownLineMark) {
			line, found = own, true
		}
		lines.WriteString(strings.TrimSuffix(line, "\n") + "\n")
	}
	if !found {
		lines.WriteString(own)
	}
	return lines.String()
}
