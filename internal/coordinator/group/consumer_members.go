package group

import (
	"bytes"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

func (g *consumerGroup) checkRoom() error {
	if limit := g.shard.settings.ConsumerMaxSize; len(g.members) >= limit {
		return groupFull(limit)
	}
	return nil
}

func groupFull(limit int) error {
	return kafka.Errorf(kerr.GroupMaxSizeReached, "The consumer group has reached its maximum capacity of %d members.", limit)
}

// enroll gives the member id the profile p. If before is not nil, that is the
// member as it was, or the static member whose place it takes.
func (g *consumerGroup) enroll(s *coordinator.Step, id string, p *profile, before *consumerMember) (*consumerMember, error) {
	var (
		records   []coordinator.Record
		old       = &profile{}
		successor = before != nil && before.id != id
	)
	if before != nil {
		old = &before.profile
	}
	if successor {
		records = g.memberTombstones(before.id)
	}
	if before == nil || successor || !sameProfile(old, p) {
		records = append(records, g.profileRecord(id, p))
	}
	if successor {
		inherited := before.progress
		inherited.epoch, inherited.previousEpoch = joinEpoch, joinEpoch
		records = append(records, g.targetRecord(id, setFromTarget(g.targets[before.id])), g.progressRecord(id, inherited))
	}
	if len(records) == 0 {
		return before, nil
	}
	if !sameSubscription(old, p) || p.ClassicMemberMetadata == nil && g.changesAssignor(old, p) {
		after := g.subscriptions.clone()
		after.add(old, -1)
		after.add(p, 1)
		records = append(records, g.epochRecord(g.epoch+1, after.resolve(s.Image, g.visibleTo).hash))
	}
	if err := s.Write(records...); err != nil {
		return nil, err
	}
	if successor {
		before.stopTimers(s)
	}
	// Whatever fails after this, a member has a session that can end.
	g.keepAlive(s, g.members[id])
	return g.members[id], nil
}

func sameProfile(a, b *profile) bool { return bytes.Equal(a.AppendTo(nil), b.AppendTo(nil)) }

func (g *consumerGroup) changesAssignor(old, p *profile) bool {
	votes := maps.Clone(g.assignors)
	votes.add(orZero(old.ServerAssignor), -1)
	votes.add(orZero(p.ServerAssignor), 1)
	return g.shard.chooseAssignor(votes) != g.shard.chooseAssignor(g.assignors)
}

// remove takes members out, which frees their partitions. If only classic
// members remain, the group may become a classic one.
func (g *consumerGroup) remove(s *coordinator.Step, cause string, leavers ...*consumerMember) error {
	var err error
	if g.mayDowngradeWithout(leavers) {
		err = g.downgrade(s, leavers)
	} else {
		var records []coordinator.Record
		after := g.subscriptions.clone()
		for _, m := range leavers {
			records = append(records, g.memberTombstones(m.id)...)
			after.add(&m.profile, -1)
		}
		records = append(records, g.epochRecord(g.epoch+1, after.resolve(s.Image, g.visibleTo).hash))
		if len(leavers) == len(g.members) { // An empty group has its target without an assignor.
			records = append(records, g.targetEpochRecord(g.epoch+1, 0))
		}
		err = s.Write(records...)
	}
	if err != nil {
		return err
	}
	for _, m := range leavers {
		g.shard.logRemoval(g.id, m.id, cause)
		m.stopTimers(s)
	}
	return nil
}

// resume starts the timers of a group that was built from its records.
func (g *consumerGroup) resume(s *coordinator.Step) {
	for _, m := range g.members {
		g.keepAlive(s, m)
		if !m.classic() {
			g.watchRevocation(s, m)
		}
	}
}

// keepAlive renews m's session.
func (g *consumerGroup) keepAlive(s *coordinator.Step, m *consumerMember) {
	timeout := g.timing(s).session
	if m.classic() {
		timeout = millis(m.ClassicMemberMetadata.SessionTimeoutMs)
	}
	g.removeIn(s, sessionTimer{m}, timeout, m, "its session expired")
}

// watchRevocation gives m its rebalance timeout to give up what it must.
func (g *consumerGroup) watchRevocation(s *coordinator.Step, m *consumerMember) {
	if m.state == schema.MemberUnrevokedPartitions && len(m.revoking) > 0 {
		g.setDeadline(s, m, "it did not give up its partitions in time")
	} else {
		s.Cancel(rebalanceTimer{m})
	}
}

func (g *consumerGroup) setDeadline(s *coordinator.Step, m *consumerMember, cause string) {
	g.removeIn(s, rebalanceTimer{m}, millis(m.RebalanceTimeoutMs), m, cause)
}

func (g *consumerGroup) removeIn(s *coordinator.Step, timer any, timeout time.Duration, m *consumerMember, cause string) {
	s.Schedule(timer, s.Now.Add(timeout), func(s *coordinator.Step) {
		if err := g.remove(s, cause, m); err != nil {
			g.shard.logger.Warn("could not remove a group member", zap.String("group", g.id), zap.String("member", m.id), zap.Error(err))
			g.removeIn(s, timer, writeRetryDelay, m, cause)
		}
	})
}

func (m *consumerMember) stopTimers(s *coordinator.Step) {
	s.Cancel(sessionTimer{m})
	s.Cancel(rebalanceTimer{m})
}

func (g *consumerGroup) mayDowngradeWithout(leavers []*consumerMember) bool {
	staying, classic := len(g.members)-len(leavers), g.classicMembers
	for _, m := range leavers {
		if m.classic() {
			classic--
		}
	}
	settings := &g.shard.settings
	return staying > 0 && classic == staying && staying <= settings.MaxSize && settings.MigrationPolicy.downgrades()
}
