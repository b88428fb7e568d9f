package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

const (
	blockDriver = "/sys/bus/virtio/drivers/virtio_blk/"
	// The size of an empty device that keeps its driver, in sectors. It mirrors src/runtimes/microvm/rust-vmm/storage-daemon.ts.
	emptySectors = "8"
)

// The machine can't be given a device while it runs, so a template has empty ones, and a clone has a volume behind each. A
// volumeSlot makes the kernel see that volume, and gives its device.
type volumeSlot func() (string, error)
type volumeSlots []volumeSlot

type mountRequest struct {
	Slot     int
	Path     string
	ReadOnly bool
	// It is an image that has layers of these sizes.
	Layers []int64
}

func findSlots(options bootOptions) (slots volumeSlots, err error) {
	for number := range options.Slots {
		find := func() (string, error) { return options.findDisk(fmt.Sprint("volume", number)) }
		disk, err := find()
		if err != nil {
			return nil, err
		}
		slot := func() (string, error) { return disk, awaitResize(disk) }
		if !options.Vsock {
			if slot, err = park(disk, find); err != nil {
				return nil, err
			}
		}
		slots = append(slots, slot)
	}
	return slots, nil
}

// park takes a disk's driver off. Putting it back makes the kernel look again.
func park(disk string, find volumeSlot) (volumeSlot, error) {
	link, err := os.Readlink(filepath.Join("/sys/block", filepath.Base(disk), "device"))
	if err != nil {
		return nil, err
	}
	device := []byte(filepath.Base(link))
	return func() (string, error) {
		if err := os.WriteFile(blockDriver+"bind", device, 0); err != nil {
			return "", err
		}
		return find()
	}, os.WriteFile(blockDriver+"unbind", device, 0)
}

// awaitResize is for the VMMs that speak vsock. Firecracker can't reset a device, so they announce the volume's size instead.
func awaitResize(disk string) error {
	if await(func() bool {
		return readAttribute(filepath.Join("/sys/block", filepath.Base(disk), "size")) != emptySectors
	}) {
		return nil
	}
	return fmt.Errorf("%s is still empty", disk)
}

func (a *agent) mountVolume(_ *stream, request mountRequest) error {
	disk, err := a.slots[request.Slot]()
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
