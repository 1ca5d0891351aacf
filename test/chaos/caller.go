package main

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
)

const socketTable = "/proc/net/tcp"

// caller returns the node that dialled a connection. All dial the same address
// from the same host, so only the kernel knows. A caller that has hung up
// already counts as a client.
func (n *network) caller(conn net.Conn) int32 {
	socket := callersSocket(conn)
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

// callersSocket names the other end of a loopback connection, as /proc/PID/fd does.
func callersSocket(conn net.Conn) string {
	const localField, remoteField, inodeField = 1, 2, 9
	port := func(address net.Addr) string { return fmt.Sprintf(":%04X", address.(*net.TCPAddr).Port) }
	theirs, ours := port(conn.RemoteAddr()), port(conn.LocalAddr())
	table, _ := os.ReadFile(socketTable) // A trial begins only if it exists.
	for line := range strings.Lines(string(table)) {
		if !strings.Contains(line, theirs) {
			continue
		}
		fields := strings.Fields(line)
		if len(fields) > inodeField && strings.HasSuffix(fields[localField], theirs) && strings.HasSuffix(fields[remoteField], ours) {
			return "socket:[" + fields[inodeField] + "]"
		}
	}
	return ""
}
