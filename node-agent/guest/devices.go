package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// await gives the kernel a minute to notice a device, or a change in one.
func await(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

func readAttribute(path string) string {
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}

// findDevice waits for the device whose sysfs attribute holds the label, since numbering follows the order of probing.
func findDevice(pattern, label string) (device string, err error) {
	found := await(func() bool {
		names, _ := filepath.Glob(pattern)
		for _, name := range names {
			if readAttribute(name) == label {
				device = "/dev/" + filepath.Base(filepath.Dir(name))
				return true
			}
		}
		return false
	})
	if !found {
		return "", fmt.Errorf("no device is labelled %q", label)
	}
	return device, nil
}

func (options bootOptions) findDisk(label string) (string, error) {
	index := slices.Index(options.Disks, label)
	if index < 0 {
		return findDevice("/sys/block/*/serial", label)
	}
	device := fmt.Sprintf("/dev/vd%c", 'a'+index)
	if !await(func() bool { _, err := os.Stat(device); return err == nil }) {
		return "", fmt.Errorf("there is no %s", device)
	}
	return device, nil
}
