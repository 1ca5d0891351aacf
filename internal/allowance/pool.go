// Package allowance limits the state that clients can make a node keep, such as
// groups and producer ids.
//
// A limit that is above what the largest users bring is no protection for a
// small node, and once a client has filled it, it shuts everyone else out. So a
// Pool has a second, lower level. Above it the pool is crowded, and refuses only
// the connections that add new names faster than any real client does, and the
// clients that have added too many over all their connections.
package allowance

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// Pool counts one kind of state against its limit. The owners of the state keep
// the count, and ask before a client adds to it. What is replicated or loaded is
// counted but never refused, and asking reserves nothing, so Used can pass Max.
//
// A Pool is safe for concurrent use. A nil one has no limit.
type Pool struct {
	// Setting names the limit.
	Setting string
	Max     int64
	// CrowdedAt is the use from which a Tab is held to its share.
	CrowdedAt int64
	// ClientShare, unless 0, is how much one client may make a crowded pool grow.
	// It earns that much again in each ClientPeriod.
	ClientShare  int64
	ClientPeriod time.Duration
	// Logger, if not nil, hears of refusals.
	Logger *zap.Logger

	used, refusals atomic.Int64
	ledger         ledger
}

// Add changes the count.
func (p *Pool) Add(delta int64) {
	if p != nil && delta != 0 {
		p.used.Add(delta)
	}
}

// Used returns the count.
func (p *Pool) Used() int64 { return p.used.Load() }

// Refusals returns how many there have been.
func (p *Pool) Refusals() int64 { return p.refusals.Load() }

// Crowded reports whether the count has reached CrowdedAt.
func (p *Pool) Crowded() bool { return p != nil && p.Used() >= p.CrowdedAt }

// Holds reports whether the count has reached that fraction of Max.
func (p *Pool) Holds(fraction float64) bool {
	return p != nil && float64(p.Used()) >= fraction*float64(p.Max)
}

// Fits reports whether that much more stays within Max.
func (p *Pool) Fits(cost int64) bool { return p == nil || cost <= p.Max-p.Used() }

// Refuse counts and logs a refusal, and returns it. Many replies have no room
// for a message, so the log is where an operator finds the limit's name.
func (p *Pool) Refuse(refusal error) error {
	if p == nil {
		return refusal
	}
	p.refusals.Add(1)
	if p.Logger != nil {
		p.Logger.Warn("refusing a client at a limit", zap.Error(refusal))
	}
	return refusal
}

// Account is the part of a Pool's count that one owner holds. It is not safe for
// concurrent use.
type Account struct {
	Pool *Pool
	held int64
}

// Held returns the owner's part.
func (a *Account) Held() int64 { return a.held }

// Add changes the owner's part.
func (a *Account) Add(delta int64) {
	a.held += delta
	a.Pool.Add(delta)
}

// Set replaces the owner's part.
func (a *Account) Set(held int64) { a.Add(held - a.held) }
