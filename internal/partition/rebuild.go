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

	mu    sync.Mutex
	goal  kafka.EpochEnd    // where the log of that epoch's leader once ended
	whole kafka.LeaderEpoch // under whose leader the goal was reached
}

// RebuildIn begins a new copy of p in an empty log. onWhole must not block.
func (p *Partition) RebuildIn(empty *logstore.Log, onWhole func()) *Rebuild {
	r := &Rebuild{Current: p, Future: New(p.name, empty, p.host), onWhole: onWhole, goal: kafka.NoEpochEnd, whole: kafka.NoEpoch}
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
	if goal.Epoch != epoch {
		end, err := leaderEnd()
		if err != nil {
			return err
		}
		goal = kafka.EpochEnd{Epoch: epoch, End: end}
	}
	reached := r.Future.Log().Bounds().End.Offset >= goal.End

	r.mu.Lock()
	r.goal = goal
	news := reached && r.whole < epoch
	if news {
		r.whole = epoch
	}
	r.mu.Unlock()
	if news {
		r.onWhole()
	}
	return nil
}

// Whole reports whether the copy is whole by the present leader's log.
func (r *Rebuild) Whole() bool {
	epoch := r.Current.Status().LeaderEpoch
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.whole == epoch && epoch != kafka.NoEpoch
}

// Finish ends the future replica, and has install put its log in the current one's place.
func (r *Rebuild) Finish(install func() (*logstore.Log, error)) error {
	r.Future.Close()
	p := r.Current
	p.appendLock.Lock()
	err := p.changeLogs(install)
	p.appendLock.Unlock()
	p.wakeAll()
	return err
}
