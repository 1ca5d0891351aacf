package quota

import (
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"highwater/internal/metadata"
)

const (
	// maxTracked bounds the accounts of single clients. Newcomers beyond it share
	// one account for each quota that is set.
	maxTracked = 100_000

	// idleExpiry is how long an account without debt outlives its last use.
	idleExpiry = time.Minute

	// mutationBurstSeconds is how much of a mutation rate may be saved up: Kafka's
	// default window. Of the other rates it is one second.
	mutationBurstSeconds = 11
)

// Client is whom a request comes from.
type Client struct{ User, ID string }

// Clients keeps account of what clients have used on one node. Those that an
// entity does not tell apart share its quota, and under a default each name has
// the whole of it. It is safe for concurrent use.
type Clients struct {
	waits waitCounts

	seed maphash.Seed

	mu       sync.Mutex
	accounts map[accountKey]*account
	swept    time.Time
}

type accountKey struct {
	kind   metadata.QuotaKind
	entity metadata.QuotaEntity
	holder uint64 // a hash, so that long names cost no memory; 0 for the shared account
}

type account struct {
	Bucket
	used time.Time
}

// NewClients returns a Clients in which nobody has used anything.
func NewClients() *Clients {
	return &Clients{waits: newWaitCounts(), seed: maphash.MakeSeed(), accounts: make(map[accountKey]*account)}
}

// Charge records a use under the quota that the image sets for the client, if
// any, and returns how long the client must now wait. The amount is in bytes,
// partitions or seconds of work.
func (c *Clients) Charge(im *metadata.Image, kind metadata.QuotaKind, who Client, now time.Time, amount float64) time.Duration {
	if bucket := c.bucket(im, kind, who, now); bucket != nil {
		return bucket.Charge(now, amount)
	}
	return 0
}

// bucket returns nil if no quota applies.
func (c *Clients) bucket(im *metadata.Image, kind metadata.QuotaKind, who Client, now time.Time) *Bucket {
	rate, entity := im.QuotaFor(kind, who.User, who.ID)
	if rate == 0 {
		return nil
	}
	if !entity.User.Default {
		who.User = ""
	}
	if !entity.ClientID.Default {
		who.ID = ""
	}
	bucket := c.open(accountKey{kind, entity, maphash.Comparable(c.seed, who)}, now)
	switch kind {
	case metadata.RequestPercentage:
		bucket.SetRate(rate/100, rate/100)
	case metadata.ControllerMutationRate:
		bucket.SetRate(rate, rate*mutationBurstSeconds)
	default:
		bucket.SetRate(rate, rate)
	}
	return bucket
}

func (c *Clients) open(key accountKey, now time.Time) *Bucket {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.swept) >= idleExpiry {
		c.swept = now
		maps.DeleteFunc(c.accounts, func(_ accountKey, a *account) bool {
			return now.Sub(a.used) >= idleExpiry && a.Delay(now) == 0
		})
	}
	a := c.accounts[key]
	if a == nil && len(c.accounts) >= maxTracked {
		key.holder = 0
		a = c.accounts[key]
	}
	if a == nil {
		a = new(account)
		c.accounts[key] = a
	}
	a.used = now
	return &a.Bucket
}
