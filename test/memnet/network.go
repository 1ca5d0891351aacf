// Package memnet is an in-memory network for tests, with faults that can be
// aimed at hosts or at single Kafka requests and replies.
//
// Connections behave as TCP's do: bytes arrive in order, what was written
// before a close still arrives, and a reader that stalls eventually stalls its
// writer. The package starts no goroutine and blocks only in ways that
// testing/synctest recognises. Create a Network inside the bubble that uses it.
package memnet

import (
	"sync"
	"time"
)

// Network joins hosts, which it knows by name.
type Network struct {
	// inspecting lets tests' callbacks run one at a time. It is taken before mu.
	inspecting sync.Mutex

	// mu guards everything else, also in hosts, listeners, connections and holds.
	mu        sync.Mutex
	changed   *sync.Cond // wakes dials and those who await a hold
	listeners map[address]*listener
	streams   map[*stream]struct{} // those that may still have something to carry
	isolated  map[string]bool
	cuts      map[link]bool // overrides isolated, either way
	latency   time.Duration
	delays    map[link]time.Duration
	absences  map[string]Absence
	proxies   map[address]*Host
	holds     []*Hold
	observers []func(Frame)
	lastPort  int
}

// link is one direction between two hosts.
type link struct{ from, to string }

// New returns a network on which every host reaches every other.
func New() *Network {
	n := &Network{
		listeners: map[address]*listener{},
		streams:   map[*stream]struct{}{},
		isolated:  map[string]bool{},
		cuts:      map[link]bool{},
		delays:    map[link]time.Duration{},
		absences:  map[string]Absence{},
		proxies:   map[address]*Host{},
		lastPort:  firstEphemeralPort - 1,
	}
	n.changed = sync.NewCond(&n.mu)
	return n
}

// Cut separates two hosts, silently: bytes and closes wait, and dials hang.
func (n *Network) Cut(a, b string) {
	n.rewire(func() { n.cuts[link{a, b}], n.cuts[link{b, a}] = true, true })
}

// CutOneWay stops only what travels from one host to the other. New
// connections need both directions, so dials hang either way.
func (n *Network) CutOneWay(from, to string) {
	n.rewire(func() { n.cuts[link{from, to}] = true })
}

// Heal joins two hosts, even isolated ones, and delivers what was waiting.
func (n *Network) Heal(a, b string) {
	n.rewire(func() { n.cuts[link{a, b}], n.cuts[link{b, a}] = false, false })
}

// Isolate cuts a host off from all others, present and future. It still
// reaches itself.
func (n *Network) Isolate(host string) {
	n.rewire(func() {
		n.forgetCuts(host)
		n.isolated[host] = true
	})
}

// Rejoin undoes Isolate and every cut that names the host.
func (n *Network) Rejoin(host string) {
	n.rewire(func() {
		n.forgetCuts(host)
		delete(n.isolated, host)
	})
}

// HealAll undoes every cut, isolation and delay. Holds stay.
func (n *Network) HealAll() {
	n.rewire(func() {
		clear(n.cuts)
		clear(n.isolated)
		clear(n.delays)
	})
}

// rewire makes a change, then moves whatever the change has unblocked.
func (n *Network) rewire(change func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	change()
	for s := range n.streams {
		s.advance()
	}
	n.changed.Broadcast()
}

func (n *Network) forgetCuts(host string) {
	for l := range n.cuts {
		if l.from == host || l.to == host {
			delete(n.cuts, l)
		}
	}
}

func (n *Network) isCut(l link) bool {
	if cut, ok := n.cuts[l]; ok {
		return cut
	}
	return l.from != l.to && (n.isolated[l.from] || n.isolated[l.to])
}

func (n *Network) wakeAll() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.changed.Broadcast()
}
