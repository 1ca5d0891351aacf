package main

import (
	"encoding/binary"
	"fmt"
	"net"

	"golang.org/x/sys/unix"
)

// socketQuery is a netlink message with an inet_diag_req_v2; see sock_diag(7).
type socketQuery struct {
	Header                unix.NlMsghdr
	Family, Protocol      uint8
	_                     [2]uint8
	States                uint32
	LocalPort, RemotePort [2]byte // big-endian
	LocalHost, RemoteHost [16]byte
	Interface             uint32
	CookieLow, CookieHigh uint32
}

// socketInode finds the IPv4 socket with these ends. Reading /proc/net/tcp
// instead would cost tens of milliseconds for each connection.
func socketInode(local, remote net.Addr) (uint32, error) {
	const anything, inodeAt = ^uint32(0), unix.SizeofNlMsghdr + 68
	query := socketQuery{Family: unix.AF_INET, Protocol: unix.IPPROTO_TCP, States: anything, CookieLow: anything, CookieHigh: anything}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST}
	put := func(address net.Addr, host, port []byte) {
		copy(host, address.(*net.TCPAddr).IP.To4())
		binary.BigEndian.PutUint16(port, uint16(address.(*net.TCPAddr).Port))
	}
	put(local, query.LocalHost[:], query.LocalPort[:])
	put(remote, query.RemoteHost[:], query.RemotePort[:])
	message, err := binary.Append(nil, binary.NativeEndian, query)
	if err != nil {
		return 0, err
	}

	kernel, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return 0, err
	}
	defer unix.Close(kernel)
	if _, err := unix.Write(kernel, message); err != nil {
		return 0, err
	}
	reply := make([]byte, 1024)
	if _, err := unix.Read(kernel, reply); err != nil {
		return 0, err
	}
	if binary.NativeEndian.Uint16(reply[4:]) == unix.NLMSG_ERROR {
		return 0, fmt.Errorf("looking up a socket: %w", unix.Errno(-int32(binary.NativeEndian.Uint32(reply[unix.SizeofNlMsghdr:]))))
	}
	return binary.NativeEndian.Uint32(reply[inodeAt:]), nil
}
