package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
)

// caller returns the node that dialled a connection. All dial the same address
// from the same host, so only the kernel knows.
func (n *network) caller(conn net.Conn) int32 {
	inode, err := socketInode(conn.RemoteAddr(), conn.LocalAddr())
	if err != nil {
		return clients // It has hung up already.
	}
	socket := fmt.Sprintf("socket:[%d]", inode)
	n.mu.Lock()
	pids := maps.Clone(n.pids)
	n.mu.Unlock()
	for node, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // The pattern is sound.
		for _, descriptor := range descriptors {
			if target, err := os.Readlink(descriptor); err == nil && target == socket {
				return node
			}
		}
	}
	return clients
}

// checkCallersAreKnown fails on a system where every caller would pass for a
// client, so that no cut between nodes would have any effect.
func checkCallersAreKnown() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = socketInode(conn.LocalAddr(), conn.RemoteAddr())
	return err
}
