package main

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unsafe"
)

const (
	blkpg             = 0x1269
	blkpgAddPartition = 1
)

// mountLayers mounts the layers of an image below a folder, and gives them as overlayfs takes them. They are ext4 file systems of
// the given sizes, which lie end to end on the disk, lowest first. With no sizes, the whole disk is the only layer.
func mountLayers(disk string, sizes []int64, below string) (string, error) {
	if len(sizes) == 0 {
		return below, mountAll(mount{disk, below, "ext4", readOnly, ""})
	}
	device, err := os.Open(disk)
	if err != nil {
		return "", err
	}
	defer device.Close()
	var dirs []string
	var start int64
	for i, size := range sizes {
		number := strconv.Itoa(i + 1)
		if err := addPartition(device, i+1, start, size); err != nil {
			return "", fmt.Errorf("add partition %s to %s: %w", number, disk, err)
		}
		dirs, start = append(dirs, below+"/"+number), start+size
		if err := mountAll(mount{disk + number, dirs[i], "ext4", readOnly, ""}); err != nil {
			return "", err
		}
	}
	slices.Reverse(dirs)
	return strings.Join(dirs, ":"), nil
}

// addPartition needs no partition table on the disk.
func addPartition(device *os.File, number int, start, size int64) error {
	partition := struct {
		start, size int64
		number      int32
		names       [128]byte
	}{start: start, size: size, number: int32(number)}
	request := struct {
		operation, flags, length int32
		data                     unsafe.Pointer
	}{blkpgAddPartition, 0, int32(unsafe.Sizeof(partition)), unsafe.Pointer(&partition)}
	return ioctl(device.Fd(), blkpg, unsafe.Pointer(&request))
}
