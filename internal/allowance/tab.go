package allowance

import (
	"context"
	"sync"
	"time"
)

const (
	// While a pool is crowded, one connection may add new names worth one in
	// shares of its limit, in each period. One that asks for more gets nothing
	// until it has left off for a whole period.
	shares = 256
	period = 30 * time.Second
)

// Tab is what one connection has lately added to each pool under new names. It
// is safe for concurrent use. A nil Tab is the broker's own, and never runs out.
type Tab struct {
	names [3]string // what client was made of; only Identify uses them

	mu       sync.Mutex
	client   client
	since    time.Time
	added    map[*Pool]int64
	producer *int64 // the last that was granted
}

// Identify says who sends the connection's next requests. Only the connection's
// own goroutine may call it.
func (t *Tab) Identify(host, principal, clientID string) {
	if names := [3]string{host, principal, clientID}; names != t.names {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.names, t.client = names, newClient(host, principal, clientID)
	}
}

// Charge puts cost on the tab, and reports true, unless the connection or its
// client has had its share of p already. Call it only while there is a crowd.
func (t *Tab) Charge(p *Pool, cost int64, now time.Time) bool {
	if t == nil || p == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.chargeConnection(p, cost, now) && p.charge(t.client, cost, now)
}

// ChargeProducer is Charge for a producer that is new to one partition. The
// connection pays for it once, however many partitions it goes on to.
func (t *Tab) ChargeProducer(p *Pool, id int64, now time.Time) bool {
	if t == nil || p == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.producer == nil || *t.producer != id {
		if !t.chargeConnection(p, 1, now) {
			return false
		}
		t.producer = new(id)
	}
	return p.charge(t.client, 1, now)
}

// ChargeClient is Charge for a pool in which connections have no share.
func (t *Tab) ChargeClient(p *Pool, cost int64, now time.Time) bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return p.charge(t.client, cost, now)
}

func (t *Tab) chargeConnection(p *Pool, cost int64, now time.Time) bool {
	if t.added == nil || now.Sub(t.since) >= period {
		t.since, t.added = now, map[*Pool]int64{}
	}
	if t.added[p] > p.Max/shares {
		t.since = now
		return false
	}
	t.added[p] += cost
	return true
}

type tabKey struct{}

// WithTab returns a context for the requests of a new connection.
func WithTab(ctx context.Context) context.Context { return context.WithValue(ctx, tabKey{}, new(Tab)) }

// TabOf returns the tab of the connection that ctx belongs to, or nil.
func TabOf(ctx context.Context) *Tab {
	t, _ := ctx.Value(tabKey{}).(*Tab)
	return t
}
