package memnet

// Absence is what a dial meets at a port on which nobody listens.
type Absence int8

// The ways in which a dead process can look from outside.
const (
	Refused     Absence = iota // its machine refuses the dial
	Vanished                   // its address is gone, and the dial hangs
	Unreachable                // its address is gone, and a router says so
	ProxyHangs                 // a proxy accepts, and then says nothing
	ProxyCloses                // a proxy accepts, and closes at once
)

// SetAbsence chooses what dials to a host meet while it does not listen. When
// it listens again they reach it, and a proxy closes what it had accepted.
func (n *Network) SetAbsence(host string, absence Absence) {
	n.rewire(func() { n.absences[host] = absence })
}

// acceptByProxy returns a connection that leads nowhere.
func (n *Network) acceptByProxy(from *Host, to address) *conn {
	if n.proxies[to] == nil {
		n.proxies[to] = n.Host(to.host)
	}
	client, server := newConnection(from, from.ephemeralAddress(), n.proxies[to], to)
	if n.absences[to.host] == ProxyCloses {
		server.closeLocked()
	}
	return client
}

func (n *Network) dismissProxy(at address) {
	if proxy := n.proxies[at]; proxy != nil {
		proxy.closeSockets()
		delete(n.proxies, at)
	}
}
