package proc

import (
	"strings"

	"highwater/internal/auth"
)

// AddListener gives each broker a further listener, named after its protocol.
func (c *Cluster) AddListener(protocol auth.Protocol) error {
	for _, n := range c.Brokers {
		p, err := reservePort()
		if err != nil {
			return err
		}
		c.ports = append(c.ports, p)
		for _, key := range []string{"listeners", "advertised.listeners"} {
			n.Settings[key] += "," + string(protocol) + "://" + p.address
		}
	}
	return nil
}

// AddressOf returns where a listener is, or "" if the node has none of that protocol.
func (n *Node) AddressOf(protocol auth.Protocol) string {
	for listener := range strings.SplitSeq(n.Settings["listeners"], ",") {
		if address, ok := strings.CutPrefix(listener, string(protocol)+"://"); ok {
			return address
		}
	}
	return ""
}
