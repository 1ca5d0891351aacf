// Package partition is one hosted partition: its role, its replicas' progress,
// its ISR and its high watermark.
//
// A leader commits only what every replica that may be in the ISR holds, and
// nothing while the ISR is below its minimum. A write is reported committed only
// within the leader epoch that took it. A follower changes its log only on an
// answer to where it still stands.
//
// Two locks, taken in this order. The append lock orders writes, truncation
// and role changes, so that nothing is written under a role that has ended;
// readers never take it. The partition lock guards role and ISR, and is never
// held across I/O or a callback.
package partition

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/purgatory"
)

// Host is what all the partitions of one broker share.
type Host struct {
	NodeID int32
	// MaxLag is how long a follower may fail to catch up and stay in the ISR.
	MaxLag time.Duration
	// Eligible reports whether that incarnation of a broker may join an ISR.
	// It only reads a snapshot, so it is called under the partition lock.
	Eligible func(node int32, brokerEpoch int64) bool
	// Offline, if set, reports whether a broker's replica is known to be unusable.
	Offline func(name kafka.TopicPartition, node int32) bool
	// Propose takes an ISR change to the controller, without blocking.
	Propose func(*Proposal)
	Logger  *zap.Logger

	// Counts for metrics.
	Shrinks, Expansions, CutsBelowHighWatermark, ReplicatedBytes atomic.Int64

	syncs sync.WaitGroup
}

// Wait returns when no partition has work in the background. Close them first.
func (h *Host) Wait() { h.syncs.Wait() }

// State is what the controller has decided about a partition. Its slices are
// shared, and never changed in place.
type State struct {
	Leader         int32
	LeaderEpoch    kafka.LeaderEpoch
	PartitionEpoch int32
	Replicas       []int32
	Adding         []int32 // the replicas that a reassignment is bringing in
	ISR            []int32 // empty on a follower, which has no say in it
}

// Partition is the local replica of one partition. It has no role, and serves
// nothing, until its first Apply.
type Partition struct {
	// Appends is checked when there is news for followers, Commits when the
	// high watermark or a leader's synced end moves, Starts when the low watermark
	// may have, and all three when the role changes.
	Appends, Commits, Starts purgatory.Key

	name    kafka.TopicPartition
	log     atomic.Pointer[logstore.Log] // changes only at the end of a move or a rebuild, under both locks
	host    *Host
	rebuild *Rebuild     // nil unless this is its future replica
	lag     atomic.Int64 // as a follower, records behind the leader's high watermark

	gathering  gathering
	appendLock iolock.Mutex
	permits    map[int64]*Permit // by producer id; guarded by appendLock
	origin     origin            // of all that a follower holds, while it copies below Purged; likewise

	mu          sync.Mutex
	state       State
	leadership  *leadership      // nil unless leading; a new one for each leader epoch
	cannotLead  error            // why the order to lead in this epoch failed
	resting     []*remoteReplica // for whom it has rested since it was last roused, under any leadership
	syncing     bool
	syncFailure error
	// changingLogs holds the high watermark still, so that the new log starts with the same one.
	changingLogs bool
}

var noRole = State{Leader: kafka.NoNode, LeaderEpoch: kafka.NoEpoch, PartitionEpoch: -1}

// New returns the partition that log stores.
func New(name kafka.TopicPartition, log *logstore.Log, host *Host) *Partition {
	p := &Partition{name: name, host: host, appendLock: iolock.New(), state: noRole}
	p.log.Store(log)
	return p
}

// Name returns the partition's topic and number.
func (p *Partition) Name() kafka.TopicPartition { return p.name }

// ID returns the id of the partition's topic, and its number.
func (p *Partition) ID() kafka.PartitionID {
	return kafka.PartitionID{Topic: p.Log().TopicID(), Index: p.name.Partition}
}

// Log returns the partition's log. Write to it only through the partition.
func (p *Partition) Log() *logstore.Log { return p.log.Load() }

func (p *Partition) wakeAll() {
	p.mu.Lock()
	watches := p.endRests()
	p.mu.Unlock()
	p.rouse(watches)
	p.Appends.Check()
	p.Commits.Check()
	p.Starts.Check()
}

// Status describes a partition at one moment.
type Status struct {
	State
	Leading bool
	MinISR  int   // capped at the number of replicas
	Lag     int64 // as a follower, records behind the leader's high watermark
}

// Status returns the partition's current role.
func (p *Partition) Status() Status {
	p.mu.Lock()
	defer p.mu.Unlock()
	return Status{State: p.state, Leading: p.leadership != nil, MinISR: p.minISR(), Lag: p.lag.Load()}
}

func (p *Partition) minISR() int { return min(p.Log().Config().MinISR, len(p.state.Replicas)) }

// syncsEveryWrite reports whether a replica counts only what is on its disk.
func (p *Partition) syncsEveryWrite() bool { return p.Log().Config().FlushMessages == 1 }

// admit checks a request's idea of the leader epoch, which may be NoEpoch, and
// that this replica may serve it. The caller holds the partition lock.
func (p *Partition) admit(claimed kafka.LeaderEpoch, needLeader bool) error {
	switch current := p.state.LeaderEpoch; {
	case current == kafka.NoEpoch:
		return kerr.NotLeaderForPartition
	case claimed != kafka.NoEpoch && claimed < current:
		return kerr.FencedLeaderEpoch
	case claimed > current:
		return kerr.UnknownLeaderEpoch
	case needLeader && p.leadership == nil:
		return kerr.NotLeaderForPartition
	}
	return nil
}
