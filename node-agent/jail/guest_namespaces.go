package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// Where the two namespaces appear in the jail.
const (
	guestUsersPath   = "/ns/user"
	guestNetworkPath = "/ns/net"
)

// guestNamespaces is for a runtime that needs to be root. It gets a user namespace in which root is the slot's first uid, and a
// network namespace that belongs to that one. It has no power over the jail's own network namespace, which routes for it.
type guestNamespaces struct {
	// What /proc/meminfo says there, from which gVisor takes the memory that it shows its guest.
	MemoryBytes int64
	// Run in the jail, as the host's root, to join the two network namespaces.
	Commands []struct {
		Argv  []string
		Stdin string
	}
}

func (g guestNamespaces) mount(firstUID int) error {
	ids := []syscall.SysProcIDMap{{HostID: firstUID, Size: idsPerSandbox}}
	attributes := &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET, UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true,
	}
	err := withHolder(attributes, func(namespaces string) error {
		for _, target := range []string{guestUsersPath, guestNetworkPath} {
			if err := mountBind(bind{Source: filepath.Join(namespaces, filepath.Base(target)), Target: target, Writable: true}); err != nil {
				return fmt.Errorf("keep %s: %w", target, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The kernel lets a user namespace mount /proc only if one is mounted with nothing covered. So a second one is, out of reach.
	if err := os.Mkdir(rootDir+"/whole", 0); err != nil {
		return err
	}
	for _, target := range []string{"/proc", "/whole/proc"} {
		if err := mountNew("proc", rootDir+target, inert, ""); err != nil {
			return err
		}
	}
	if err := mountNew("tmpfs", rootDir+"/tmp", inert, "size=1m"); err != nil {
		return err
	}
	makeTmp(firstUID)
	if err := coverDev(firstUID); err != nil {
		return err
	}
	text := fmt.Appendf(nil, "MemTotal: %d kB\n", g.MemoryBytes>>10)
	if err := os.WriteFile(rootDir+"/whole/meminfo", text, 0o444); err != nil {
		return err
	}
	return syscall.Mount(rootDir+"/whole/meminfo", rootDir+"/proc/meminfo", "", syscall.MS_BIND, "")
}

// makeTmp gives an image that has no /tmp a real one. gVisor would otherwise make up a folder there that can hold no file.
func makeTmp(uid int) {
	const tmp = rootDir + "/rootfs/tmp"
	if os.Mkdir(tmp, 0) == nil {
		syscall.Chown(tmp, uid, uid)
		syscall.Chmod(tmp, 0o1777)
	}
}

// coverDev gives runsc somewhere to make the guest agent's mount point, which a full disk would have no room for.
func coverDev(uid int) error {
	const dev = rootDir + "/rootfs/dev"
	// An image may have a link here, which must not be followed.
	if info, err := os.Lstat(dev); err == nil && !info.IsDir() {
		if err := os.Remove(dev); err != nil {
			return err
		}
	}
	return mountNew("tmpfs", dev, syscall.MS_NOSUID|syscall.MS_NODEV, fmt.Sprintf("size=4k,nr_inodes=8,mode=755,uid=%d,gid=%[1]d", uid))
}

// enter gives the command line that runs a program as the root of the user namespace. A Go program can't go there by itself,
// since it has threads.
func (g guestNamespaces) enter(argv []string) ([]string, error) {
	for _, command := range g.Commands {
		cmd := exec.Command(command.Argv[0], command.Argv[1:]...)
		cmd.Stdin = strings.NewReader(command.Stdin)
		if output, err := cmd.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%s: %w: %s", command.Argv[0], err, output)
		}
	}
	return append([]string{"/usr/bin/nsenter", "--user=" + guestUsersPath, "--"}, argv...), refuseSeccompListeners()
}
