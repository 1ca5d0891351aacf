package quorum

import (
	"context"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/kafka"
	"highwater/internal/metrics"
)

// scrapePatience is how long a scrape waits for a driver that is stuck on its disk.
const scrapePatience = 250 * time.Millisecond

var (
	series        metrics.Set
	stateSeries   = series.Gauge("kafka_server_raftmetrics_current_state", "Always 1; the label is this node's role.", "current_state")
	leaderSeries  = series.Gauge("kafka_server_raftmetrics_current_leader", "The leader's node id, or -1.")
	termSeries    = series.Gauge("kafka_server_raftmetrics_current_epoch", "The Raft term.")
	commitSeries  = series.Gauge("kafka_server_raftmetrics_high_watermark", "The commit index, as this node knows it.")
	appliedSeries = series.Gauge("highwater_raft_applied_index", "The last entry that this node has applied.")
	changesSeries = series.Counter("highwater_raft_leader_changes_total", "Terms in which this node has come to know a leader.")
	lagSeries     = series.Gauge("highwater_raft_member_lag_entries", "Committed entries that a member is not known to hold.", "member")
)

// figures change too often for Status, whose every change wakes its watchers.
// Only the driver writes them.
type figures struct {
	committed, applied, leaderChanges atomic.Int64
	ledTerm                           uint64 // the last one with a known leader
}

func (f *figures) note(status Status, committed, applied uint64) {
	f.committed.Store(int64(committed))
	f.applied.Store(int64(applied))
	if status.Leader != kafka.NoNode && status.Term != f.ledTerm {
		f.ledTerm = status.Term
		f.leaderChanges.Add(1)
	}
}

// Metrics returns the collector of this node's Raft state.
func (q *Quorum) Metrics() prometheus.Collector { return series.Collector(q.collect) }

func (q *Quorum) collect(out metrics.Scrape) {
	status := q.status.Load()
	state := "follower"
	switch {
	case status.Leader == q.self.NodeID:
		state = "leader"
		q.collectLag(out)
	case !status.Voting:
		state = "observer"
	case status.Leader == kafka.NoNode:
		state = "unattached"
	}
	out.Int(stateSeries, 1, state)
	out.Int(leaderSeries, int64(status.Leader))
	out.Int(termSeries, int64(status.Term))
	out.Int(appliedSeries, q.figures.applied.Load())
	out.Int(commitSeries, q.figures.committed.Load())
	out.Int(changesSeries, q.figures.leaderChanges.Load())
}

func (q *Quorum) collectLag(out metrics.Scrape) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapePatience)
	defer cancel()
	description, err := q.Describe(ctx)
	if err != nil {
		return
	}
	held := map[int32]uint64{} // A wiped voter is a member twice.
	for _, m := range description.Members {
		if last, seen := held[m.NodeID]; !seen || m.LastIndex < last {
			held[m.NodeID] = min(m.LastIndex, description.Committed)
		}
	}
	for node, last := range held {
		out.Int(lagSeries, int64(description.Committed-last), strconv.Itoa(int(node)))
	}
}
