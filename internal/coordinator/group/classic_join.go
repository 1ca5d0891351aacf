package group

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

const (
	// maxPendingMembers bounds, per group, the ids given out and not yet used.
	maxPendingMembers = 100_000
	// newMemberTimeout bounds a new member's first wait. Its client may have
	// given up and joined again under another id.
	newMemberTimeout = 5 * time.Minute
)

// JoinGroup returns when the member has a place in a generation.
func (c *Coordinator) JoinGroup(ctx context.Context, caller Caller, req *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	reply, err := await(ctx, c, req.Group, func(sh *shard, s *coordinator.Step, w waiter[kmsg.JoinGroupResponse]) error {
		j := joiner{req, caller, protocolsOf(req), w}
		return sh.grow(s, allowance.TabOf(ctx), sh.joinGrowth(j), func() error { return sh.join(s, j) })
	})
	switch {
	case errors.Is(err, kerr.NotCoordinator), errors.Is(err, kerr.CoordinatorNotAvailable), errors.Is(err, kerr.CoordinatorLoadInProgress):
		reply = joinFailure("", err)
	case err != nil:
		reply = joinFailure(req.MemberID, err)
	}
	reply.Version = req.Version
	if reply.Protocol == nil && req.Version < 7 {
		reply.Protocol = new("")
	}
	return reply
}

func joinFailure(memberID string, err error) *kmsg.JoinGroupResponse {
	reply := kmsg.NewPtrJoinGroupResponse()
	reply.MemberID, reply.ErrorCode = memberID, errorCode(err)
	return reply
}

// join either returns an error, or sees to it that j gets a reply.
func (sh *shard) join(s *coordinator.Step, j joiner) error {
	if err := j.validate(sh.settings); err != nil {
		return err
	}
	previous := sh.consumer[j.Group]
	if previous != nil && !previous.empty() {
		if err := previous.classicJoin(s, j); err != nil {
			j.reply <- joinFailure("", err) // Unlike a classic group, it does not repeat the id.
		}
		return nil
	}
	if sh.classic[j.Group] == nil {
		if j.MemberID != "" {
			return kerr.UnknownMemberID
		}
		g := newClassicGroup(sh, j.Group)
		if !g.speaks(j) {
			return kerr.InconsistentGroupProtocol
		}
		var records []coordinator.Record
		if previous != nil {
			records = previous.tombstones()
		}
		g.enter(s, stateEmpty)
		if err := s.Write(append(records, g.record())...); err != nil {
			return err
		}
	}
	return sh.classic[j.Group].join(s, j)
}

func (g *classicGroup) join(s *coordinator.Step, j joiner) error {
	if !g.hasRoomFor(j) {
		if m := g.members[j.MemberID]; m != nil {
			g.evict(s, m, "the group is full")
		}
		j.reply <- joinFailure("", kerr.GroupMaxSizeReached)
		return nil
	}
	if !g.speaks(j) {
		return kerr.InconsistentGroupProtocol
	}
	_, pending := g.pending[j.MemberID]
	switch {
	case j.needsID():
		return g.issueID(s, j)
	case j.MemberID == "" && j.InstanceID != nil && g.instances[*j.InstanceID] != nil:
		return g.replaceStatic(s, g.instances[*j.InstanceID], j)
	case j.MemberID == "":
		g.admit(s, j.newMemberID(), j)
	case pending && j.InstanceID == nil:
		g.dropPending(s, j.MemberID)
		g.admit(s, j.MemberID, j)
	default:
		return g.rejoin(s, j)
	}
	return nil
}

func (g *classicGroup) hasRoomFor(j joiner) bool {
	m := g.members[j.MemberID]
	if j.MemberID == "" && j.InstanceID != nil {
		m = g.instances[*j.InstanceID]
	}
	if g.state == statePreparing {
		// Counting only those who have rejoined lets an oversized group shrink.
		return m != nil && m.join != nil || g.joining < g.shard.settings.MaxSize
	}
	return m != nil || len(g.members) < g.shard.settings.MaxSize
}

// speaks reports whether j shares a protocol with every member.
func (g *classicGroup) speaks(j joiner) bool {
	_, shared := g.support.firstShared(j.protocols, len(g.members))
	return shared && j.ProtocolType != "" && (g.empty() || j.ProtocolType == g.protocolType)
}

func (g *classicGroup) issueID(s *coordinator.Step, j joiner) error {
	if len(g.pending) >= maxPendingMembers {
		return g.shard.settings.Bytes.Refuse(kafka.Errorf(kerr.GroupMaxSizeReached,
			"Group %.100q is at the limit of %d member ids that are given out and not yet used.", g.id, maxPendingMembers))
	}
	id := j.newMemberID()
	g.pending[id] = struct{}{}
	g.pendingWeight += pendingMemberWeight(id)
	s.Schedule(pendingTimer{g, id}, s.Now.Add(millis(j.SessionTimeoutMillis)), func(s *coordinator.Step) {
		g.dropPending(s, id)
		g.completeJoinIfReady(s)
	})
	j.reply <- joinFailure(id, kerr.MemberIDRequired)
	return nil
}

func (g *classicGroup) dropPending(s *coordinator.Step, id string) {
	delete(g.pending, id)
	g.pendingWeight -= pendingMemberWeight(id)
	s.Cancel(pendingTimer{g, id})
}

func (g *classicGroup) admit(s *coordinator.Step, id string, j joiner) {
	m := &classicMember{id: id, instanceID: j.InstanceID, caller: j.caller, isNew: true}
	g.protocolType, g.grew = j.ProtocolType, true
	if g.leader == "" {
		g.leader = id
	}
	g.add(m)
	g.update(m, j)
	g.keepAlive(s, m)
	g.awaitGeneration(s, m, j, "a member joined")
}

func (g *classicGroup) rejoin(s *coordinator.Step, j joiner) error {
	m, err := g.member(j.MemberID, j.InstanceID)
	if err != nil {
		return err
	}
	// A member that asks for nothing new has probably lost its reply. But the
	// leader of a stable group rejoins when it sees the topics change.
	repeated := g.state == stateCompleting || g.state == stateStable && m.id != g.leader
	if repeated && sameProtocols(m.protocols, j.protocols) {
		j.reply <- g.joinReply(m)
		return nil
	}
	g.update(m, j)
	g.awaitGeneration(s, m, j, "a member rejoined")
	return nil
}

// replaceStatic gives a static member's place to its next incarnation, and
// fences the previous one. A stable group stays so.
func (g *classicGroup) replaceStatic(s *coordinator.Step, m *classicMember, j joiner) error {
	g.answerJoin(m, joinFailure(m.id, kerr.FencedInstanceID))
	m.answerSync(syncFailure(kerr.FencedInstanceID))
	before, leaderBefore := *m, g.leader
	g.rename(m, j.newMemberID())
	g.update(m, j)
	m.caller = j.caller
	if g.state != stateStable || g.electProtocol() != orZero(g.protocol) {
		// A leader that is assigning knows only the old id, so it must start over.
		g.keepAlive(s, m)
		g.awaitGeneration(s, m, j, "a static member returned")
		return nil
	}
	if err := s.Write(g.record()); err != nil {
		g.rename(m, before.id)
		g.setProtocols(m, before.protocols)
		*m = before
		return err
	}
	g.keepAlive(s, m)
	reply := g.joinReply(m)
	if j.Version >= 9 {
		reply.SkipAssignment = m.id == g.leader
	} else {
		// An older client would assign if it knew that it leads.
		reply.LeaderID, reply.Members = leaderBefore, nil
	}
	j.reply <- reply
	return nil
}

func (g *classicGroup) rename(m *classicMember, id string) {
	if g.leader == m.id {
		g.leader = id
	}
	delete(g.members, m.id)
	m.id = id
	g.members[id] = m
}

func (g *classicGroup) update(m *classicMember, j joiner) {
	g.setProtocols(m, j.protocols)
	m.sessionTimeout, m.rebalanceTimeout = millis(j.SessionTimeoutMillis), millis(j.rebalanceTimeoutMs())
}

func (g *classicGroup) setProtocols(m *classicMember, protocols []schema.ClassicProtocol) {
	g.support.add(m.protocols, -1)
	g.support.add(protocols, 1)
	m.protocols = protocols
}

// awaitGeneration holds j's reply until the next generation.
func (g *classicGroup) awaitGeneration(s *coordinator.Step, m *classicMember, j joiner, cause string) {
	g.answerJoin(m, joinFailure(m.id, kerr.RebalanceInProgress))
	m.join = j.reply
	g.joining++
	g.rebalance(s, cause)
}

// joinReply describes the current generation to m.
func (g *classicGroup) joinReply(m *classicMember) *kmsg.JoinGroupResponse {
	reply := &kmsg.JoinGroupResponse{
		Generation: g.generation, ProtocolType: new(g.protocolType), Protocol: g.protocol,
		LeaderID: g.leader, MemberID: m.id,
	}
	if m.id == g.leader {
		for _, m := range g.sortedMembers() {
			reply.Members = append(reply.Members, kmsg.JoinGroupResponseMember{
				MemberID: m.id, InstanceID: m.instanceID, ProtocolMetadata: metadataFor(m.protocols, *g.protocol),
			})
		}
	}
	return reply
}
