package fetcher

import (
	"slices"
	"time"

	"highwater/internal/kafka"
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
