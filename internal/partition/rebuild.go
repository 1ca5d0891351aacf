package partition

import (
	"sync"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// Rebuild is a damaged replica's new copy. The future replica follows the leader
// in place of the current one, which stays as it is until the copy is whole.
type Rebuild struct {
	Current, Future *Partition

	onWhole func()

	mu   sync.Mutex
	goal kafka.EpochEnd // where the log of that epoch's leader once ended
}

// RebuildIn begins a new copy of p in an empty log. onWhole must not block.
func (p *Partition) RebuildIn(empty *logstore.Log, onWhole func()) *Rebuild {
	r := &Rebuild{Current: p, Future: New(p.name, empty, p.host), onWhole: onWhole, goal: kafka.NoEpochEnd}
	r.Future.rebuild = r
	return r
}

// Rebuild returns the rebuild whose future replica p is, or nil.
func (p *Partition) Rebuild() *Rebuild { return p.rebuild }

// Measure follows a reply that matched the future's log. The copy is whole once
// it holds all that its leader had, as leaderEnd says once per epoch. The high
// watermark would not do, since a new leader's may be stale.
func (r *Rebuild) Measure(epoch kafka.LeaderEpoch, leaderEnd func() (kafka.Offset, error)) error {
	r.mu.Lock()
	goal := r.goal
	r.mu.Unlock()
	if goal.Epoch < epoch {
		end, err := leaderEnd()
		if err != nil {
			return err
		}
		r.mu.Lock()
		r.goal = kafka.EpochEnd{Epoch: epoch, End: end}
		r.mu.Unlock()
	}
	if r.Whole() {
		r.onWhole()
	}
	return nil
}

// Whole reports whether the copy is whole by the present leader's log. Until
// the future replica is closed that may cease to be so, since it can be emptied.
func (r *Rebuild) Whole() bool {
	epoch, end := r.Current.Status().LeaderEpoch, r.Future.Log().Bounds().End.Offset
	r.mu.Lock()
	defer r.mu.Unlock()
	return epoch != kafka.NoEpoch && r.goal.Epoch == epoch && end >= r.goal.End
}

// Finish has install put the log of the future replica, which is closed, in the current one's place.
func (r *Rebuild) Finish(install func() (*logstore.Log, error)) error {
	p := r.Current
	p.appendLock.Lock()
	err := p.changeLogs(install)
	p.appendLock.Unlock()
	p.wakeAll()
	return err
}
