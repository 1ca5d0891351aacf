package partition

import (
	"slices"
	"time"

	"highwater/internal/kafka"
)

// StandDown ends a leadership that is older than epoch, and what waits on it,
// without waiting for a write that is stuck on the disk. That write stays the old
// epoch's, since the next role still has to Apply. It reports whether there was one.
func (p *Partition) StandDown(epoch kafka.LeaderEpoch) bool {
	p.mu.Lock()
	led := p.leadership != nil && p.state.LeaderEpoch < epoch
	if led {
		p.leadership = nil
	}
	p.mu.Unlock()
	if led {
		p.wakeAll()
	}
	return led
}

// ExcuseFollowers restarts the time for which those in the ISR may lag, because
// the leader's own disk may have kept them from fetching.
func (p *Partition) ExcuseFollowers() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.leadership == nil {
		return
	}
	for _, follower := range p.leadership.followers {
		if slices.Contains(p.leadership.isr, follower.id) {
			follower.markCaughtUp(time.Now())
		}
	}
}
