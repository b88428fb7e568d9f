package main

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"
)

const (
	sockDiagByFamily = 20
	sockDestroy      = 21
	// ESTABLISHED, SYN_SENT, FIN_WAIT1, FIN_WAIT2 and CLOSE_WAIT: those in which a program may be waiting for its peer.
	waitingStates = 1<<1 | 1<<2 | 1<<4 | 1<<5 | 1<<8
	// The size of struct inet_diag_sockid, which has two ports, then two addresses of 16 bytes each.
	socketIDBytes = 48
)

// dropConnections aborts the TCP connections that leave the guest. The host's record of them went with the old VMM's
// namespace, so a program that was waiting on one would wait for ever.
func dropConnections() error {
	fd, err := syscall.Socket(syscall.AF_NETLINK, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC, syscall.NETLINK_INET_DIAG)
	if err != nil {
		return err
	}
	defer syscall.Close(fd)
	for _, family := range []byte{syscall.AF_INET, syscall.AF_INET6} {
		ids, err := outboundSockets(fd, family)
		if err != nil {
			return err
		}
		for _, id := range ids {
			if err := sendDiag(fd, sockDestroy, syscall.NLM_F_ACK, family, id); err != nil {
				return err
			}
			// A socket may have closed meanwhile, which is as good.
			if _, err := syscall.Read(fd, make([]byte, 256)); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendDiag sends a struct inet_diag_req_v2.
func sendDiag(fd int, kind, flags uint16, family byte, id []byte) error {
	order := binary.NativeEndian
	message := order.AppendUint32(nil, syscall.NLMSG_HDRLEN+8+socketIDBytes)
	message = order.AppendUint16(order.AppendUint16(message, kind), syscall.NLM_F_REQUEST|flags)
	message = append(order.AppendUint64(message, 0), family, syscall.IPPROTO_TCP, 0, 0)
	_, err := syscall.Write(fd, append(order.AppendUint32(message, waitingStates), id...))
	return err
}

func outboundSockets(fd int, family byte) (ids [][]byte, err error) {
	if err := sendDiag(fd, sockDiagByFamily, syscall.NLM_F_DUMP, family, make([]byte, socketIDBytes)); err != nil {
		return nil, err
	}
	for buffer := make([]byte, 32<<10); ; {
		n, err := syscall.Read(fd, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			if message.Header.Type == syscall.NLMSG_DONE {
				return ids, nil
			}
			if message.Header.Type != sockDiagByFamily {
				return nil, errors.New("the kernel refused to list its sockets")
			}
			if id := message.Data[4:][:socketIDBytes]; leavesGuest(family, id) {
				ids = append(ids, append([]byte(nil), id...))
			}
		}
	}
}

func leavesGuest(family byte, id []byte) bool {
	size := 16
	if family == syscall.AF_INET {
		size = 4
	}
	local, _ := netip.AddrFromSlice(id[4:][:size])
	peer, _ := netip.AddrFromSlice(id[20:][:size])
	return peer != local && !peer.Unmap().IsLoopback() && !local.Unmap().IsLoopback()
}
