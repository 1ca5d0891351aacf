package devcluster

import (
	"fmt"
	"net"
)

// Addresses are where a node listens, each as host:port.
type Addresses struct{ Clients, Controller, HTTP string }

// chooseAddresses takes the ports of the sample settings where they are free,
// and any others where not. It holds each until all are chosen, so they differ.
func chooseAddresses(nodes int, anyPorts bool) ([]Addresses, error) {
	chosen := make([]Addresses, nodes)
	for i := range chosen {
		a := &chosen[i]
		for address, usual := range map[*string]int{&a.Clients: 9092 + 100*i, &a.Controller: 9093 + 100*i, &a.HTTP: 9404 + i} {
			if anyPorts {
				usual = 0
			}
			l, err := listenPreferring(usual)
			if err != nil {
				return nil, fmt.Errorf("cannot find a free port: %w", err)
			}
			defer l.Close()
			*address = l.Addr().String()
		}
	}
	return chosen, nil
}

func listenPreferring(port int) (net.Listener, error) {
	if l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
		return l, nil
	}
	return net.Listen("tcp", "127.0.0.1:0")
}
