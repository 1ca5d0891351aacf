//go:build !linux

package main

import (
	"errors"
	"net"
)

func socketInode(_, _ net.Addr) (uint32, error) { return 0, errors.New("it needs Linux") }
