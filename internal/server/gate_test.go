package server

import (
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// door is a listener on pipes, whose callers say where they call from.
type door struct {
	t      *testing.T
	calls  chan net.Conn
	closed chan struct{}
}

type calling struct {
	net.Conn
	from string
}

func (c calling) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from), Port: 1} }

func (d *door) Addr() net.Addr { return nil }
func (d *door) Close() error   { close(d.closed); return nil }

func (d *door) Accept() (net.Conn, error) {
	select {
	case socket := <-d.calls:
		return socket, nil
	case <-d.closed:
		return nil, net.ErrClosed
	}
}

func (f *fixture) door(info Listener) *door {
	d := &door{t: f.t, calls: make(chan net.Conn), closed: make(chan struct{})}
	f.Serve(d, info)
	return d
}

func (d *door) dial(from string) client {
	near, far := net.Pipe()
	d.t.Cleanup(func() { _ = near.Close() })
	d.calls <- calling{far, from}
	synctest.Wait()
	return client{near, d.t}
}

func (d *door) admits(from string) client {
	d.t.Helper()
	c := d.dial(from)
	c.roundTrip(keyControl, 1, body(doEcho, 1))
	return c
}

func (d *door) refuses(from string) {
	d.t.Helper()
	c, began := d.dial(from), time.Now()
	c.offer(frame(keyControl, 1, body(doEcho, 1)))
	if rest := c.rest(); len(rest) > 0 || time.Since(began) > 0 {
		d.t.Errorf("a connection from %s got %x, and lasted %s", from, rest, time.Since(began))
	}
}

func limited(limits ConnectionLimits) Settings {
	return Settings{MaxRequestBytes: 1 << 20, Connections: limits}
}

const here, there, elsewhere = "192.0.2.1", "192.0.2.2", "2001:db8::1"

func TestConnectionsAreLimitedInAllAndByListener(t *testing.T) {
	inBubble(t, limited(ConnectionLimits{Total: 3, ForNodes: 1}), func(_ *testing.T, f *fixture) {
		wide, narrow := f.door(Listener{Clients: true}), f.door(Listener{Clients: true, MaxConnections: 1})
		narrow.admits(here)
		narrow.refuses(there)
		wide.admits(here)
		last := wide.admits(there)
		wide.refuses(elsewhere)
		f.expectRefusals(limitConnections, 2, 2)

		_ = last.Close()
		synctest.Wait()
		wide.admits(elsewhere)
		f.door(Listener{Controller: true, Nodes: true}).admits(here)
		reserved := f.door(Listener{Clients: true, Followers: true, Reserved: true})
		reserved.admits(here)
		reserved.refuses(here)
	})
}

func TestConnectionsAreLimitedByAddress(t *testing.T) {
	overrides := map[string]int{there: 2, elsewhere: 0}
	inBubble(t, limited(ConnectionLimits{PerAddress: 1, Overrides: overrides}), func(_ *testing.T, f *fixture) {
		d := f.door(Listener{Clients: true})
		for _, from := range []string{here, there, there} {
			d.admits(from)
		}
		for _, from := range []string{here, there, elsewhere} {
			d.refuses(from)
		}
		f.expectRefusals(limitPerAddress, 3, 3)
	})
	inBubble(t, limited(ConnectionLimits{NoOtherAddress: true, Overrides: overrides}), func(_ *testing.T, f *fixture) {
		d := f.door(Listener{Clients: true, Nodes: true})
		d.admits(there)
		f.expectWithin(0, func() { d.dial(here).rest() }) // Not even as a guest.
	})
}

func TestNodesGetInWhereClientsHaveFilledTheirListener(t *testing.T) {
	inBubble(t, limited(ConnectionLimits{Total: 1}), func(_ *testing.T, f *fixture) {
		d := f.door(Listener{Clients: true, Followers: true})
		d.admits(here)
		d.refuses(here)
		first := d.dial(here)
		for range maxGuests {
			d.dial(here)
		}
		f.expectWithin(0, func() { first.rest() })

		follower, silent := d.dial(there), d.dial(there)
		follower.roundTrip(keyControl, 2, body(doFollower, 1))
		f.expectWithin(guestTime, func() { silent.rest() })
		time.Sleep(time.Minute)
		follower.roundTrip(keyControl, 3, body(doEcho, 1))
		f.expectRefusals(limitConnections, maxGuests+3, maxGuests+3)
	})
}

func TestNewConnectionsWaitForTheRate(t *testing.T) {
	inBubble(t, limited(ConnectionLimits{Rate: 10}), func(t *testing.T, f *fixture) {
		timed := func(d *door, count int) time.Duration {
			began := time.Now()
			for range count {
				d.admits(here)
			}
			return time.Since(began).Round(time.Millisecond)
		}
		if took := timed(f.door(Listener{Clients: true}), 31); took != 2*time.Second {
			t.Errorf("ten at once and twenty more took %s", took)
		}
		if took := timed(f.door(Listener{Clients: true, Followers: true, Reserved: true, MaxRate: 20}), 41); took != time.Second {
			t.Errorf("on a reserved listener with its own rate, it took %s", took)
		}
	})
}

func TestAnAddressThatConnectsTooOftenIsRefusedAndThenForgotten(t *testing.T) {
	inBubble(t, limited(ConnectionLimits{RatePerAddress: 3}), func(t *testing.T, f *fixture) {
		d := f.door(Listener{Clients: true})
		for range 3 {
			_ = d.admits(here).Close()
		}
		d.refuses(here)
		d.admits(there)
		f.expectRefusals(limitRatePerAddress, 1, 1)
		time.Sleep(time.Second)
		d.admits(here)

		for i := range byte(200) {
			_ = d.admits(net.IPv4(198, 51, 100, i).String()).Close()
			time.Sleep(time.Second)
		}
		f.gates.broker.mu.Lock()
		defer f.gates.broker.mu.Unlock()
		if known := len(f.gates.broker.byAddress); known > 20 {
			t.Errorf("%d addresses are remembered", known)
		}
	})
}

func TestAClaimToBeANodeCountsOnlyWhereNodesCall(t *testing.T) {
	inBubble(t, Settings{MaxRequestBytes: 1 << 20, IdleTimeout: time.Minute}, func(_ *testing.T, f *fixture) {
		c := f.door(Listener{Clients: true}).dial(here)
		c.roundTrip(keyControl, 1, body(doFollower, 1))
		_ = c.SetReadDeadline(time.Now().Add(2 * time.Minute))
		c.rest()
	})
}
