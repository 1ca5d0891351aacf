package partition

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// Proposal asks the controller for a new ISR. Its sender repeats it while it
// is Pending, until it has a verdict.
type Proposal struct {
	Partition      *Partition
	LeaderEpoch    kafka.LeaderEpoch
	PartitionEpoch int32
	ISR            []Member
}

// Member is a proposed ISR member, in the incarnation whose log was seen.
type Member struct {
	NodeID      int32
	BrokerEpoch int64 // NoBrokerEpoch for the leader, and for a follower not yet heard from
}

// propose makes isr the pending change. The caller holds the partition lock,
// and hands the result to the host once it has let go.
func (p *Partition) propose(isr []int32) *Proposal {
	l := p.leadership
	l.pending = &Proposal{Partition: p, LeaderEpoch: p.state.LeaderEpoch, PartitionEpoch: p.state.PartitionEpoch}
	for _, id := range isr {
		member := Member{NodeID: id, BrokerEpoch: kafka.NoBrokerEpoch}
		if follower := l.follower(id); follower != nil {
			member.BrokerEpoch = follower.brokerEpoch
		}
		l.pending.ISR = append(l.pending.ISR, member)
		if !slices.Contains(l.maximal, id) {
			l.maximal = append(slices.Clip(l.maximal), id)
		}
	}
	return l.pending
}

// Pending reports whether nothing has superseded the proposal.
func (c *Proposal) Pending() bool {
	c.Partition.mu.Lock()
	defer c.Partition.mu.Unlock()
	return c.pending()
}

func (c *Proposal) pending() bool {
	l := c.Partition.leadership
	return l != nil && l.pending == c
}

// Accepted reports the state that the controller committed for the proposal.
func (c *Proposal) Accepted(epoch kafka.LeaderEpoch, partitionEpoch int32, isr []int32) {
	p := c.Partition
	p.mu.Lock()
	next := p.state
	next.LeaderEpoch, next.PartitionEpoch, next.ISR = epoch, partitionEpoch, isr
	adopted := c.pending() && p.adopt(next)
	p.mu.Unlock()
	if adopted {
		p.Reconsider()
	}
}

// Refused reports the controller's error, and returns whether to send the
// proposal again.
func (c *Proposal) Refused(err error) (retry bool) {
	switch {
	case errors.Is(err, kerr.IneligibleReplica), errors.Is(err, kerr.OperationNotAttempted):
		c.withdraw()
	case errors.Is(err, kerr.InvalidUpdateVersion), errors.Is(err, kerr.FencedLeaderEpoch),
		errors.Is(err, kerr.NewLeaderElected), errors.Is(err, kerr.UnknownTopicID),
		errors.Is(err, kerr.UnknownTopicOrPartition):
		// The controller has newer state, perhaps from an earlier copy of this
		// very proposal. The change stays pending until that state arrives.
	default:
		c.Partition.host.Logger.Warn("ISR change refused", zap.Stringer("partition", c.Partition.name), zap.Error(err))
		return true
	}
	return false
}

// withdraw undoes a proposal that the controller turned down. The controller
// moves the partition epoch as it does so, so no delayed copy can succeed.
func (c *Proposal) withdraw() {
	p := c.Partition
	p.mu.Lock()
	if c.pending() {
		p.leadership.rollBack()
	}
	effects := p.advance()
	p.mu.Unlock()
	p.perform(effects)
}
