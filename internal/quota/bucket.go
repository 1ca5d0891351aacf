// Package quota limits how fast replicas and clients may use a broker, and reads
// and checks the requests that set clients' limits.
//
// Nothing here waits or drops data: a use is charged after the fact, and the
// caller is told how long to hold back. The memory kept for clients is bounded.
package quota

import (
	"math"
	"sync"
	"time"
)

// Bucket is a token bucket that may go into debt: what was used is charged
// afterwards, and its user then waits until the debt is paid. So a rate holds
// whatever the size of a single request. The zero Bucket is unlimited.
type Bucket struct {
	mu          sync.Mutex
	rate, burst float64 // a rate of 0 is unlimited
	spent       float64 // above burst, it is debt
	at          time.Time
}

// SetRate allows perSecond on average, and burst at once after a rest. A rate
// that is not positive, or is infinite, lifts the limit and forgives any debt.
func (b *Bucket) SetRate(perSecond, burst float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if perSecond <= 0 || math.IsInf(perSecond, 1) {
		perSecond, b.spent = 0, 0
	} else if perSecond < b.rate {
		// What was used at the old rate takes as long to repay as it would have.
		b.spent *= perSecond / b.rate
	}
	b.rate, b.burst = perSecond, burst
}

// Rate returns the limit per second, or 0 for none.
func (b *Bucket) Rate() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.rate
}

// MinPortion keeps reads from being mostly waste: each may end in a partial batch.
const MinPortion = 128 << 10

// Portion returns how many bytes to take at a time, at most limit, for the
// flow to stay even.
func (b *Bucket) Portion(limit int) int {
	if rate := b.Rate(); rate > 0 {
		return int(min(max(rate/4, MinPortion), float64(limit)))
	}
	return limit
}

// Charge records a use, and returns how long it is until the debt is paid.
func (b *Bucket) Charge(now time.Time, amount float64) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rate == 0 {
		return 0
	}
	if now.After(b.at) {
		b.spent, b.at = max(b.spent-now.Sub(b.at).Seconds()*b.rate, 0), now
	}
	b.spent = max(b.spent+amount, 0)
	const longest = float64(math.MaxInt64 / 2)
	return time.Duration(min(max(b.spent-b.burst, 0)/b.rate*float64(time.Second), longest))
}

// Delay returns how long it is until the debt is paid.
func (b *Bucket) Delay(now time.Time) time.Duration { return b.Charge(now, 0) }
