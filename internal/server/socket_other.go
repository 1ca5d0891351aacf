//go:build !linux

package server

import (
	"errors"
	"net"

	"highwater/internal/vfs"
)

func sendFile(net.Conn, vfs.File, int64, int, *unread) (int, error) {
	return 0, errors.ErrUnsupported
}

func cork(net.Conn, bool) {}

func awaitHangUp(net.Conn) bool { return false }
