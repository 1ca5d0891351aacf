//go:build !linux || race

package server

import "net"

func direct(socket net.Conn) net.Conn { return socket }
