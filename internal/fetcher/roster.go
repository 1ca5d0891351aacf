package fetcher

import (
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
)

// reviewInterval is how often a round looks at every partition. It bounds how
// late an idle one reports a sync, or comes under a new throttle.
const reviewInterval = 2 * time.Second

// roster is a fetcher's partitions. A round works only on the active ones: of
// each other one, the source has been told all that there is to tell.
type roster struct {
	all      map[kafka.PartitionID]*followed
	active   []*followed
	reviewed time.Time
}

func (r *roster) activate(state *followed) {
	if !state.active {
		state.active = true
		r.active = append(r.active, state)
	}
}

func (r *roster) activateAll() {
	r.active = r.active[:0]
	for _, state := range r.all {
		state.active = true
		r.active = append(r.active, state)
	}
}

// reviewIfDue always finds a new roster due.
func (r *roster) reviewIfDue(now time.Time) {
	if now.Sub(r.reviewed) >= reviewInterval {
		r.reviewed = now
		r.activateAll()
	}
}

// dropSettled follows a round that the source has answered.
func (r *roster) dropSettled() {
	r.active = slices.DeleteFunc(r.active, func(state *followed) bool {
		state.active = state.moved || state.isSetAside() || state.limit > 0
		return !state.active
	})
}

// followed is one partition in a fetcher's care.
type followed struct {
	id        kafka.PartitionID
	active    bool // it is among its roster's active ones
	partition *partition.Partition
	cursor    partition.Cursor
	moved     bool      // cursor is out of date
	sync      *logSync  // nil unless one is in progress
	retryAt   time.Time // set while it is set aside
	backoff   peer.Backoff
	limit     int32  // on the bytes of one answer while it is throttled, else 0
	stored    int    // bytes of the last answer
	lastError string // keeps a lasting failure from filling the log
}

func (s *followed) isSetAside() bool { return !s.retryAt.IsZero() }
