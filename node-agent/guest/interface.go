package main

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"syscall"
	"unsafe"
)

type interfaceConfig struct{ Address, Netmask, Gateway netip.Addr }

// ifreq and rtentry are the kernel's structures of those names, on x86-64.
type ifreq struct {
	name  [16]byte
	value [24]byte
}

type rtentry struct {
	_                          uint64
	destination, gateway, mask syscall.RawSockaddrInet4
	flags                      uint16
	_                          [62]byte
}

func socketIoctl(request uintptr, argument unsafe.Pointer) error {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	if err := ioctl(uintptr(fd), request, argument); err != nil {
		return fmt.Errorf("network ioctl %#x: %w", request, err)
	}
	return nil
}

func interfaceIoctl(name string, request uintptr, value []byte) error {
	var argument ifreq
	copy(argument.name[:], name)
	copy(argument.value[:], value)
	return socketIoctl(request, unsafe.Pointer(&argument))
}

func setLinkUp(name string, up bool) error {
	flags := uint16(syscall.IFF_MULTICAST)
	if up {
		flags |= syscall.IFF_UP
	}
	return interfaceIoctl(name, syscall.SIOCSIFFLAGS, binary.NativeEndian.AppendUint16(nil, flags))
}

func socketAddress(address netip.Addr) []byte {
	return append([]byte{syscall.AF_INET, 0, 0, 0}, address.AsSlice()...)
}

func configureInterface(name string, config interfaceConfig) error {
	if err := interfaceIoctl(name, syscall.SIOCSIFADDR, socketAddress(config.Address)); err != nil {
		return err
	}
	if err := interfaceIoctl(name, syscall.SIOCSIFNETMASK, socketAddress(config.Netmask)); err != nil {
		return err
	}
	if err := setLinkUp(name, true); err != nil {
		return err
	}
	anywhere := syscall.RawSockaddrInet4{Family: syscall.AF_INET}
	route := rtentry{destination: anywhere, mask: anywhere, gateway: anywhere, flags: syscall.RTF_UP | syscall.RTF_GATEWAY}
	route.gateway.Addr = config.Gateway.As4()
	return socketIoctl(syscall.SIOCADDRT, unsafe.Pointer(&route))
}
