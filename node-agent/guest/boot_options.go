package main

import (
	"encoding/base64"
	"encoding/json"
	"os"
)

// bootOptions is what a microVM must know before it has a channel. The kernel hands it over as a variable.
type bootOptions struct {
	// Also load the modules that container engines need.
	Engines bool
	// Folders that go straight on the disk, since an overlay can't be the upper half of another.
	Plain []string
	// The image's own PID 1, beside which this agent then runs.
	Init string
	// The sizes of the image's layers, if it has several.
	Layers []int64
	// How many devices the machine has for volumes.
	Slots int
	// The host is reached by vsock, and not by a serial port.
	Vsock bool
	// The labels of the disks in their order, if the VMM can't give them serial numbers.
	Disks []string
	// The guest is to have /dev/kvm.
	Nested bool
}

func readBootOptions() (options bootOptions, err error) {
	text, err := base64.RawURLEncoding.DecodeString(os.Getenv("kilnbox"))
	if err != nil || len(text) == 0 {
		return options, err
	}
	return options, json.Unmarshal(text, &options)
}
