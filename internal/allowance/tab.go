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
	mu    sync.Mutex
	since time.Time
	added map[*Pool]int64
}

// Charge puts cost on the tab, and reports true, unless the connection has had
// its share of p already. Call it only while there is a crowd.
func (t *Tab) Charge(p *Pool, cost int64, now time.Time) bool {
	if t == nil || p == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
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
