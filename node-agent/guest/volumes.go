package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const blockDriver = "/sys/bus/virtio/drivers/virtio_blk/"

// volumeSlots names the virtio device of each slot. The machine can't be given a device while it runs, so a template has empty
// ones, with their driver taken off. A clone has a volume behind each, and putting the driver back makes the kernel look again.
type volumeSlots []string

type mountRequest struct {
	Slot     int
	Path     string
	ReadOnly bool
	// It is an image that has layers of these sizes.
	Layers []int64
}

func findSlot(slot int) (string, error) {
	return findDevice("/sys/block/*/serial", fmt.Sprint("volume", slot))
}

func parkSlots(count int) (slots volumeSlots, err error) {
	for slot := range count {
		disk, err := findSlot(slot)
		if err != nil {
			return nil, err
		}
		device, err := os.Readlink(filepath.Join("/sys/block", filepath.Base(disk), "device"))
		if err != nil {
			return nil, err
		}
		slots = append(slots, filepath.Base(device))
		if err := os.WriteFile(blockDriver+"unbind", []byte(slots[slot]), 0); err != nil {
			return nil, err
		}
	}
	return slots, nil
}

func (a *agent) mountVolume(_ *stream, request mountRequest) error {
	if err := os.WriteFile(blockDriver+"bind", []byte(a.slots[request.Slot]), 0); err != nil {
		return err
	}
	disk, err := findSlot(request.Slot)
	if err != nil {
		return err
	}
	if len(request.Layers) > 0 {
		lower, err := mountLayers(disk, request.Layers, fmt.Sprint("/dev/.layers", request.Slot))
		if err != nil {
			return err
		}
		// With this uuid, the whole has the file system id of its top layer, by which a build knows it again.
		return mountAll(mount{"overlay", request.Path, "overlay", readOnly, "uuid=null,lowerdir=" + lower})
	}
	flags := uintptr(syscall.MS_NOATIME)
	if request.ReadOnly {
		flags |= syscall.MS_RDONLY
	}
	if err := mountAll(mount{disk, request.Path, "ext4", flags, "noinit_itable,no_prefetch_block_bitmaps,discard"}); err != nil {
		return faultf("invalid_request", "The volume can't be mounted at %s (%v). Give a path that is a folder, or is free.", request.Path, err)
	}
	// A new volume is empty, as databases demand of their folder, and any user can fill it.
	if entries, _ := os.ReadDir(request.Path); request.ReadOnly || len(entries) != 1 || entries[0].Name() != "lost+found" {
		return nil
	}
	return errors.Join(os.Chmod(request.Path, 0o777), os.RemoveAll(filepath.Join(request.Path, "lost+found")))
}
