package allowance

import (
	"hash/maphash"
	"math"
	"sync"
	"time"
)

const (
	// maxDebtors bounds a ledger. A newcomer replaces the least of a sample.
	maxDebtors = 4096
	sampleSize = 8

	// addressShares is what all client ids of one user at one address may add
	// together. It is more than one, to leave room for a churner's neighbours.
	addressShares = 1.25
	// leeway is the part of a share by which a pool's count may run ahead of a debt.
	leeway = 1.0 / 8
)

var seed = maphash.MakeSeed()

// client is who is behind a connection, whatever the length of its names.
type client struct{ address, id uint64 }

func newClient(host, principal, clientID string) client {
	return client{
		address: maphash.Comparable(seed, [2]string{host, principal}),
		id:      maphash.Comparable(seed, [3]string{host, principal, clientID}),
	}
}

// ledger is what clients have added to a crowded pool, over all their connections.
type ledger struct {
	mu    sync.Mutex
	debts map[uint64]debt
}

// debt never exceeds what the pool has grown by since it began. So state that
// comes and goes, as behind a gateway that many clients share, builds up none.
type debt struct {
	owed float64
	base float64 // the count from which the pool's growth is measured
	at   time.Time
}

// charge reports false, and charges nothing, if c has had its share.
func (p *Pool) charge(c client, cost int64, now time.Time) bool {
	if p.ClientShare == 0 {
		return true
	}
	p.ledger.mu.Lock()
	defer p.ledger.mu.Unlock()
	own, shared := p.debtOf(c.id, now), p.debtOf(c.address, now)
	if share := float64(p.ClientShare); own.owed >= share || shared.owed >= addressShares*share {
		return false
	}
	own.owed += float64(cost)
	shared.owed += float64(cost)
	p.ledger.put(c.id, own)
	p.ledger.put(c.address, shared)
	return true
}

func (p *Pool) debtOf(key uint64, now time.Time) debt {
	used, share := float64(p.Used()), float64(p.ClientShare)
	d, known := p.ledger.debts[key]
	if !known {
		return debt{base: used, at: now}
	}
	forgiven := share * max(now.Sub(d.at), 0).Seconds() / p.ClientPeriod.Seconds()
	owed := max(d.owed-forgiven, 0)
	// Growth far beyond the debt is not this client's: a failover brings such.
	base := min(max(d.base+forgiven, used-owed-share*leeway), used)
	return debt{owed: min(owed, used-base), base: base, at: now}
}

func (l *ledger) put(key uint64, d debt) {
	if l.debts == nil {
		l.debts = map[uint64]debt{}
	}
	if _, known := l.debts[key]; !known && len(l.debts) >= maxDebtors {
		delete(l.debts, l.smallDebtor())
	}
	l.debts[key] = d
}

func (l *ledger) smallDebtor() (smallest uint64) {
	owed, seen := math.Inf(1), 0
	for key, d := range l.debts {
		if d.owed < owed {
			smallest, owed = key, d.owed
		}
		if seen++; seen == sampleSize {
			break
		}
	}
	return smallest
}
