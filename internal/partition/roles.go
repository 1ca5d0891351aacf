package partition

import (
	"errors"
	"slices"
	"time"
)

// Transition is the effect of one order.
type Transition int8

// The effects that an order can have.
const (
	Unchanged      Transition = iota // it was old, or a repeat
	Updated                          // same leader epoch, new ISR or assignment
	BecameLeader                     // for a new leader epoch, even if it led before
	BecameFollower                   // likewise
)

// Apply carries out the controller's order. If the log cannot begin an epoch
// that we are to lead, every order of that epoch fails, repeats included.
func (p *Partition) Apply(next State) (Transition, error) {
	p.appendLock.Lock()
	return p.applyAndUnlock(next)
}

// ErrBusy means that an order would have had to wait, perhaps for the disk.
var ErrBusy = errors.New("the partition's log is being changed")

// TryApply is Apply, but changes nothing and returns ErrBusy rather than wait.
func (p *Partition) TryApply(next State) (Transition, error) {
	if !p.appendLock.TryLock() {
		return Unchanged, ErrBusy
	}
	return p.applyAndUnlock(next)
}

// applyAndUnlock needs the append lock, and does no I/O.
func (p *Partition) applyAndUnlock(next State) (Transition, error) {
	transition, err := p.transition(next)
	p.appendLock.Unlock()
	if transition != Unchanged {
		p.Reconsider()
		p.wakeAll()
	}
	return transition, err
}

func (p *Partition) transition(next State) (Transition, error) {
	// Only holders of the append lock change the leader epoch.
	if next.LeaderEpoch <= p.Status().LeaderEpoch {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.adopt(next) {
			return Updated, p.cannotLead
		}
		return Unchanged, p.cannotLead
	}

	var won *leadership
	var err error
	if next.Leader == p.host.NodeID {
		if err = p.Log().BeginEpoch(next.LeaderEpoch); err == nil {
			won = newLeadership(p.host, p.name, next, p.Log().Bounds().End.Offset, time.Now())
		}
	}
	p.revokePermits(won != nil)
	p.lag.Store(0)
	p.Log().SetFullyReplicated(0)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state, p.leadership, p.cannotLead = next, won, err
	if won == nil {
		p.state.ISR = nil
		return BecameFollower, err
	}
	return BecameLeader, nil
}

// adopt takes a newer ISR and assignment within the current leader epoch. The
// same state may come by order and by AlterPartition reply, in either order.
func (p *Partition) adopt(next State) bool {
	if next.LeaderEpoch != p.state.LeaderEpoch || next.PartitionEpoch <= p.state.PartitionEpoch {
		return false
	}
	if !slices.Equal(next.Replicas, p.state.Replicas) {
		p.Log().SetFullyReplicated(0)
	}
	p.state.PartitionEpoch, p.state.Replicas, p.state.Adding = next.PartitionEpoch, next.Replicas, next.Adding
	if p.leadership != nil {
		p.countISRChange(p.state.ISR, next.ISR)
		p.state.ISR = next.ISR
		p.leadership.commit(p.state, time.Now())
	}
	return true
}

func (p *Partition) countISRChange(before, after []int32) {
	missingFrom := func(set []int32) func(int32) bool {
		return func(id int32) bool { return !slices.Contains(set, id) }
	}
	if slices.ContainsFunc(before, missingFrom(after)) {
		p.host.Shrinks.Add(1)
	}
	if slices.ContainsFunc(after, missingFrom(before)) {
		p.host.Expansions.Add(1)
	}
}

// Close gives up any role for good and ends what waits on the partition. It
// leaves the log open. No Apply may follow.
func (p *Partition) Close() {
	p.appendLock.Lock()
	p.mu.Lock()
	p.state, p.leadership = noRole, nil
	p.mu.Unlock()
	p.appendLock.Unlock()
	p.wakeAll()
}
