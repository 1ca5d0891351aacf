package partition

import (
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// remoteReplica is what a leader has learnt of one follower, from its fetches
// alone. It has no log and no high watermark.
type remoteReplica struct {
	id          int32
	brokerEpoch int64
	start       kafka.Offset
	synced      kafka.Offset   // see Partition.Synced
	end         logstore.Point // located in the leader's log; NoOffset until its first fetch
	caughtUp    time.Time      // when it last had all that the leader had; zero for never

	expected             time.Time // when this leader first knew of it
	lastFetch            time.Time
	leaderEndAtLastFetch kafka.Offset

	watch *Watch // of the session in which the partition rests, or nil
}

var unknownEnd = logstore.Point{Offset: kafka.NoOffset}

func newRemoteReplica(id int32) *remoteReplica {
	return &remoteReplica{
		id:          id,
		brokerEpoch: kafka.NoBrokerEpoch,
		start:       kafka.NoOffset,
		end:         unknownEnd,
	}
}

// fetched records a fetch from end, when the leader's log ended at leaderEnd.
func (r *remoteReplica) fetched(by Follower, end logstore.Point, leaderEnd kafka.Offset, now time.Time) {
	switch {
	case end.Offset >= leaderEnd:
		r.markCaughtUp(now)
	case end.Offset >= r.leaderEndAtLastFetch:
		// Under steady writes a follower never reaches the end itself, only
		// where the end was one fetch ago.
		r.markCaughtUp(r.lastFetch)
	}
	r.brokerEpoch, r.start, r.synced, r.end = by.BrokerEpoch, by.LogStart, by.Synced, end
	r.lastFetch, r.leaderEndAtLastFetch = now, leaderEnd
}

func (r *remoteReplica) markCaughtUp(at time.Time) {
	if at.After(r.caughtUp) {
		r.caughtUp = at
	}
}

// keepsUp reports whether the follower has everything, or lately had.
func (r *remoteReplica) keepsUp(leaderEnd kafka.Offset, now time.Time, maxLag time.Duration) bool {
	if r.end.Offset == leaderEnd {
		return true
	}
	r.creditRest()
	return now.Sub(r.caughtUp) <= maxLag
}

// creditRest counts the last fetch that passed the partition over as one from
// the log's end.
func (r *remoteReplica) creditRest() {
	if r.watch == nil {
		return
	}
	if at := r.watch.lastFetched(); at.After(r.lastFetch) {
		r.lastFetch = at
		if !r.caughtUp.IsZero() { // Or it has been dropped from the ISR meanwhile.
			r.markCaughtUp(at)
		}
	}
}

// endRest returns the watch that must be told, or nil.
func (r *remoteReplica) endRest() *Watch {
	r.creditRest()
	w := r.watch
	r.watch = nil
	return w
}
