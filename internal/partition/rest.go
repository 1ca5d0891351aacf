package partition

import (
	"slices"
	"sync"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/purgatory"
)

// A partition rests in a follower's fetch session once that follower holds all
// of it and knows all there is to tell. The session's fetches then pass it over,
// but still count as the follower's, until an append or an order rouses it.

// Watch is the link between one session and the partitions that rest in it.
// The zero Watch is ready for use.
type Watch struct {
	// News is checked when a partition is roused.
	News purgatory.Key

	mu        sync.Mutex // may be taken under a partition lock
	lastFetch time.Time
	roused    []kafka.PartitionID
}

// Fetched notes that a fetch has arrived in the session.
func (w *Watch) Fetched(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastFetch = now
}

func (w *Watch) lastFetched() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lastFetch
}

// HasNews reports whether TakeRoused would find anything.
func (w *Watch) HasNews() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.roused) > 0
}

// TakeRoused returns the partitions whose rest has ended since the last call.
func (w *Watch) TakeRoused() []kafka.PartitionID {
	w.mu.Lock()
	defer w.mu.Unlock()
	roused := w.roused
	w.roused = nil
	return roused
}

// Told is what a reply is about to tell a follower.
type Told struct {
	HighWatermark, Start, FullyReplicated kafka.Offset
}

// Rest reports whether a follower that has read from mark needs no more reads
// until w names the partition.
func (p *Partition) Rest(node int32, mark Mark, told Told, w *Watch) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	log := p.Log()
	if p.leadership == nil || p.state.LeaderEpoch != mark.epoch || log != mark.log || !slices.Contains(p.state.ISR, node) {
		return false
	}
	follower, bounds := p.leadership.follower(node), log.Bounds()
	end := bounds.End.Offset
	switch {
	case follower == nil || follower.watch != nil && follower.watch != w,
		follower.end.Offset != end || mark.from.Offset != end,
		told.HighWatermark != end || told.Start != bounds.Start,
		log.Config().Compact && told.FullyReplicated != end:
		return false
	}
	follower.watch = w
	if !slices.Contains(p.resting, follower) {
		p.resting = append(p.resting, follower)
	}
	return true
}

// EndRest stops counting the fetches of w's session for the partition, which
// that follower has taken out of it.
func (p *Partition) EndRest(w *Watch) {
	var roused []*Watch
	p.mu.Lock()
	for _, follower := range p.resting {
		if follower.watch == w {
			roused = append(roused, follower.endRest())
		}
	}
	p.mu.Unlock()
	p.rouse(roused)
}

// endRests needs the partition lock. The caller hands the result to rouse once
// it has let go.
func (p *Partition) endRests() (watches []*Watch) {
	for _, follower := range p.resting {
		if w := follower.endRest(); w != nil {
			watches = append(watches, w)
		}
	}
	p.resting = nil
	return watches
}

func (p *Partition) rouse(watches []*Watch) {
	for _, w := range watches {
		w.mu.Lock()
		w.roused = append(w.roused, p.ID())
		w.mu.Unlock()
		w.News.Check()
	}
}
