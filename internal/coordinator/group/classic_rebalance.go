package group

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
)

// rebalance starts a rebalance unless one is under way, and ends its join
// phase if nobody is missing.
func (g *classicGroup) rebalance(s *coordinator.Step, cause string) {
	if g.state != statePreparing {
		g.prepare(s, cause)
	}
	g.completeJoinIfReady(s)
}

func (g *classicGroup) prepare(s *coordinator.Step, cause string) {
	g.shard.logger.Info("rebalancing a group",
		zap.String("group", g.id), zap.Int32("generation", g.generation), zap.String("cause", cause))
	for _, m := range g.members {
		m.owesSync = false
		if g.state == stateCompleting {
			m.assignment = nil // This generation never got one.
		}
		if m.sync != nil {
			m.answerSync(syncFailure(kerr.RebalanceInProgress))
			g.keepAlive(s, m)
		}
	}
	wasEmpty, delay := g.empty(), g.shard.settings.InitialRebalanceDelay
	g.enter(s, statePreparing)
	switch {
	case !wasEmpty:
		s.Schedule(rebalanceTimer{g}, s.Now.Add(g.rebalanceTimeout()), g.completeJoin)
	case delay > 0:
		g.delaying = true
		g.delayJoin(s, delay, g.rebalanceTimeout()-delay)
	default: // A first rebalance waits for the delay alone, and not for ids that are given out.
		g.completeJoin(s)
	}
}

// delayJoin holds an empty group's first rebalance for as long as members keep
// coming, but for no more than delay and remaining together.
func (g *classicGroup) delayJoin(s *coordinator.Step, delay, remaining time.Duration) {
	g.grew = false
	s.Schedule(rebalanceTimer{g}, s.Now.Add(delay), func(s *coordinator.Step) {
		if g.grew && remaining > 0 {
			next := min(delay, remaining)
			g.delayJoin(s, next, remaining-next)
			return
		}
		g.completeJoin(s)
	})
}

func (g *classicGroup) rebalanceTimeout() (longest time.Duration) {
	for _, m := range g.members {
		longest = max(longest, m.rebalanceTimeout)
	}
	return longest
}

func (g *classicGroup) completeJoinIfReady(s *coordinator.Step) {
	if g.state == statePreparing && !g.delaying && g.joining == len(g.members) && len(g.pending) == 0 {
		g.completeJoin(s)
	}
}

// completeJoin begins the next generation, with the members that have joined
// and the static ones, which only their session removes.
func (g *classicGroup) completeJoin(s *coordinator.Step) {
	s.Cancel(rebalanceTimer{g})
	g.delaying = false
	for _, m := range g.members {
		if m.join == nil && m.instanceID == nil {
			g.shard.logRemoval(g.id, m.id, "it did not rejoin in time")
			g.remove(s, m)
		}
	}
	if len(g.members) == 0 {
		g.generation++
		g.protocol = nil
		g.enter(s, stateEmpty)
		if err := s.Write(g.record()); err != nil {
			// The next coordinator sees the old members, until their sessions end.
			g.shard.logger.Warn("could not record that a group is empty", zap.String("group", g.id), zap.Error(err))
		}
		return
	}
	if !g.electLeader() {
		s.Schedule(rebalanceTimer{g}, s.Now.Add(max(g.rebalanceTimeout(), time.Second)), g.completeJoin)
		return
	}
	g.generation++
	g.protocol = new(g.electProtocol())
	g.enter(s, stateCompleting)
	for _, m := range g.members {
		m.isNew, m.owesSync = false, true
		if m.join != nil {
			g.answerJoin(m, g.joinReply(m))
			g.keepAlive(s, m)
		}
	}
	s.Schedule(rebalanceTimer{g}, s.Now.Add(g.rebalanceTimeout()), g.expireUnsynced)
}

// electLeader makes sure that the leader has joined, if any member has.
func (g *classicGroup) electLeader() bool {
	if leader := g.members[g.leader]; leader != nil && leader.join != nil {
		return true
	}
	for _, m := range g.sortedMembers() {
		if m.join != nil {
			g.leader = m.id
			return true
		}
	}
	return false
}

// expireUnsynced removes the members that never asked for their assignment.
func (g *classicGroup) expireUnsynced(s *coordinator.Step) {
	before := len(g.members)
	for _, m := range g.members {
		if m.owesSync {
			g.shard.logRemoval(g.id, m.id, "it did not sync in time")
			g.remove(s, m)
		}
	}
	if len(g.members) < before {
		g.rebalance(s, "a member did not sync in time")
	}
}

// keepAlive renews m's session.
func (g *classicGroup) keepAlive(s *coordinator.Step, m *classicMember) {
	timeout := m.sessionTimeout
	if m.isNew {
		timeout = newMemberTimeout
	}
	s.Schedule(sessionTimer{m}, s.Now.Add(timeout), func(s *coordinator.Step) {
		// A member that waits for a reply cannot send heartbeats. The reply
		// renews its session.
		if m.isNew || m.join == nil && m.sync == nil {
			g.evict(s, m, "its session expired")
		}
	})
}

func (g *classicGroup) evict(s *coordinator.Step, m *classicMember, cause string) {
	g.shard.logRemoval(g.id, m.id, cause)
	g.remove(s, m)
	g.rebalance(s, "a member was removed")
}

func (sh *shard) logRemoval(group, member, cause string) {
	sh.logger.Info("removing a group member", zap.String("group", group), zap.String("member", member), zap.String("cause", cause))
}
