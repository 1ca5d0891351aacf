package server

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"highwater/internal/quota"
)

// ConnectionLimits are a node's. Zero means no limit.
type ConnectionLimits struct {
	Total int // max.connections
	// ForNodes is how many more a Reserved listener takes, so that clients
	// elsewhere cannot fill it. The controller's, counted apart, takes as many.
	ForNodes int

	PerAddress int            // max.connections.per.ip; see also NoOtherAddress
	Overrides  map[string]int // by IP address; here, zero means none at all
	// NoOtherAddress is max.connections.per.ip=0.
	NoOtherAddress bool

	Rate, RatePerAddress int // new connections a second
}

// gate counts open connections, and decides which new ones stay.
//
// Nodes may share a listener with clients. There, a connection beyond a limit is
// taken in as a guest, which may do nothing but show that it is a node.
type gate struct {
	ConnectionLimits

	mu         sync.Mutex
	open       int
	byListener map[*Listener]int
	byAddress  map[string]*address
	sweepAt    int     // the size of byAddress at which the forgettable are dropped
	guests     []*seat // oldest first
	extra      int     // guests, and the nodes that came as guests
}

type address struct {
	open   int
	opened quota.Bucket
	latest time.Time
}

// seat is a connection's place in the counts.
type seat struct {
	listener *Listener
	address  *address
	evict    context.CancelCauseFunc
	beyond   error // the limit that it is past, if it came as a guest
}

func newGate(limits ConnectionLimits) *gate {
	return &gate{ConnectionLimits: limits, byListener: map[*Listener]int{}, byAddress: map[string]*address{}}
}

// enter returns the limit that a new connection is past, unless it may stay.
func (g *gate) enter(s *seat, host string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	most, overridden := g.Overrides[host]
	if overridden && most == 0 || !overridden && g.NoOtherAddress {
		return limitPerAddress.refuse("its address is allowed none")
	}
	if !overridden {
		most = g.PerAddress
	}
	s.address = g.lookUp(host)
	if s.beyond = g.check(s, most); s.beyond != nil {
		return g.takeGuest(s)
	}
	g.count(s, 1)
	return nil
}

func (g *gate) check(s *seat, perAddress int) error {
	total := g.Total
	if s.listener.Reserved {
		total += g.ForNodes
	}
	reached := func(count, most int) bool { return most > 0 && count >= most }
	switch now := time.Now(); {
	case reached(g.open, total):
		return limitConnections.refuse("the node has %d connections", g.open)
	case reached(g.byListener[s.listener], s.listener.MaxConnections):
		return limitConnections.refuse("the listener has %d connections", g.byListener[s.listener])
	case reached(s.address.open, perAddress):
		return limitPerAddress.refuse("its address has %d connections", s.address.open)
	case s.address.opened.Charge(now, 1) > 0:
		s.address.opened.Charge(now, -1) // Only those that stay count.
		return limitRatePerAddress.refuse("its address opens more than %d connections a second", g.RatePerAddress)
	}
	return nil
}

func (g *gate) count(s *seat, change int) {
	g.open += change
	g.byListener[s.listener] += change
	s.address.open += change
}

// lookUp remembers an address while it has connections, or its rate matters.
func (g *gate) lookUp(host string) *address {
	now := time.Now()
	if len(g.byAddress) >= g.sweepAt {
		maps.DeleteFunc(g.byAddress, func(_ string, a *address) bool { return a.open == 0 && now.Sub(a.latest) > time.Second })
		g.sweepAt = 2 * (len(g.byAddress) + 1)
	}
	a := g.byAddress[host]
	if a == nil {
		a = new(address)
		a.opened.SetRate(float64(g.RatePerAddress), float64(g.RatePerAddress))
		g.byAddress[host] = a
	}
	a.latest = now
	return a
}

// takeGuest makes room by turning out the oldest, since a node is quick.
func (g *gate) takeGuest(s *seat) error {
	if !s.listener.hasNodes() || g.extra-len(g.guests) >= maxGuests {
		return s.beyond
	}
	if len(g.guests) >= maxGuests {
		g.guests[0].evict(g.guests[0].beyond)
		g.guests = slices.Delete(g.guests, 0, 1)
	}
	g.extra++
	g.guests = append(g.guests, s)
	return nil
}

// keep ends a guest's trial.
func (g *gate) keep(s *seat) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.guests = slices.DeleteFunc(g.guests, func(guest *seat) bool { return guest == s })
}

func (g *gate) leave(s *seat) {
	if s.beyond != nil {
		g.keep(s)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if s.beyond != nil {
		g.extra--
	} else {
		g.count(s, -1)
	}
}
