package proc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
)

// These ports lie below the range that the kernel gives to outgoing
// connections, so none is taken by chance while its node is down.
const (
	firstPort    = 20000
	portCount    = 12000
	portAttempts = 200
)

// port is a free TCP port on loopback. Holding the UDP port of the same number
// reserves it against other users of this package, in any process.
type port struct {
	address     string
	reservation net.PacketConn
}

func reservePort() (port, error) {
	for range portAttempts {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(portCount))
		reservation, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		if isFree(address) {
			return port{address, reservation}, nil
		}
		_ = reservation.Close()
	}
	return port{}, errors.New("found no free port on loopback")
}

func isFree(address string) bool {
	// A child that is forked meanwhile would hold the probe open until its exec.
	starting.Lock()
	defer starting.Unlock()
	probe, err := net.Listen("tcp", address)
	return err == nil && probe.Close() == nil
}
