package partition

import (
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// leadership is a leader's bookkeeping for one leader epoch. It decides where
// the high watermark may go and who belongs in the ISR, and does no I/O.
type leadership struct {
	host       *Host
	name       kafka.TopicPartition
	epochStart kafka.Offset
	followers  []*remoteReplica
	isr        []int32 // as the controller has committed it

	// maximal is everyone who may be in the ISR: the controller may already
	// have accepted a replica that we have only asked to add, and may yet
	// refuse to drop one that we have asked to drop.
	maximal []int32
	pending *Proposal // at most one change is in flight
}

func newLeadership(host *Host, name kafka.TopicPartition, state State, epochStart kafka.Offset, now time.Time) *leadership {
	l := &leadership{host: host, name: name, epochStart: epochStart}
	l.commit(state, now)
	return l
}

// commit takes state that has a newer partition epoch. The controller refuses
// proposals made on an older one, so nothing is pending any more.
func (l *leadership) commit(state State, now time.Time) {
	followers := make([]*remoteReplica, 0, len(state.Replicas))
	for _, id := range state.Replicas {
		if id == l.host.NodeID {
			continue
		}
		follower := l.follower(id)
		if follower == nil {
			follower = newRemoteReplica(id)
			follower.expected = now
		}
		switch was, is := slices.Contains(l.isr, id), slices.Contains(state.ISR, id); {
		case is && !was:
			follower.markCaughtUp(now)
		case was && !is:
			follower.caughtUp = time.Time{} // Or it would go on holding the high watermark back.
		}
		followers = append(followers, follower)
	}
	l.followers, l.isr = followers, state.ISR
	l.rollBack()
}

func (l *leadership) rollBack() { l.maximal, l.pending = l.isr, nil }

func (l *leadership) follower(id int32) *remoteReplica {
	for _, follower := range l.followers {
		if follower.id == id {
			return follower
		}
	}
	return nil
}

// replicated returns how far the log is on every replica that counts, given
// how far the leader has it. Besides the ISR, eligible outsiders that keep up
// count, or under steady writes they could never reach the high watermark.
func (l *leadership) replicated(own logstore.Point) logstore.Point {
	lowest := own
	for _, follower := range l.followers {
		if follower.end.Offset < lowest.Offset &&
			(slices.Contains(l.maximal, follower.id) || l.isContender(follower, own.Offset, time.Now())) {
			lowest = follower.end
		}
	}
	return lowest
}

// everywhere returns how much of own every follower has on its disk, whether or
// not it is in sync or even alive.
func (l *leadership) everywhere(own kafka.Offset) kafka.Offset {
	lowest := own
	for _, follower := range l.followers {
		lowest = min(lowest, follower.end.Offset, follower.synced)
	}
	return max(lowest, 0)
}

// lowWatermark returns the lowest log start among the live replicas.
func (l *leadership) lowWatermark(own kafka.Offset) kafka.Offset {
	lowest := own
	for _, follower := range l.followers {
		if follower.start < lowest && l.eligible(follower.id, kafka.NoBrokerEpoch) {
			lowest = follower.start
		}
	}
	return lowest
}

func (l *leadership) eligible(node int32, brokerEpoch int64) bool {
	return l.host.Eligible(node, brokerEpoch) && (l.host.Offline == nil || !l.host.Offline(l.name, node))
}

func (l *leadership) isContender(follower *remoteReplica, leaderEnd kafka.Offset, now time.Time) bool {
	return follower.keepsUp(leaderEnd, now, l.host.MaxLag) && l.eligible(follower.id, follower.brokerEpoch)
}

// mayJoin reports whether follower is known to hold every committed record. A
// new leader's high watermark may be stale, so it must also have reached the
// start of the epoch, which no earlier leader's commits can have passed.
func (l *leadership) mayJoin(follower *remoteReplica, highWatermark kafka.Offset) bool {
	return l.pending == nil &&
		!slices.Contains(l.isr, follower.id) &&
		follower.end.Offset >= max(highWatermark, l.epochStart) &&
		l.eligible(follower.id, follower.brokerEpoch)
}

// reviewedISR returns the ISR without members that lag and with outsiders that
// keep up and may join, or nil if there is nothing to propose.
func (l *leadership) reviewedISR(bounds logstore.Bounds, now time.Time) []int32 {
	if l.pending != nil {
		return nil
	}
	var joining, leaving []int32
	for _, follower := range l.followers {
		keepsUp := follower.keepsUp(bounds.End.Offset, now, l.host.MaxLag)
		switch {
		case keepsUp && l.mayJoin(follower, bounds.HighWatermark.Offset):
			joining = append(joining, follower.id)
		case !keepsUp && slices.Contains(l.isr, follower.id):
			leaving = append(leaving, follower.id)
		}
	}
	if joining == nil && leaving == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(l.isr, joining), func(id int32) bool { return slices.Contains(leaving, id) })
}
