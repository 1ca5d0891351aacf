package group

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

type (
	heartbeatRequest = kmsg.ConsumerGroupHeartbeatRequest
	heartbeatReply   = kmsg.ConsumerGroupHeartbeatResponse
)

// ConsumerGroupHeartbeat is the whole of KIP-848's membership: joining,
// subscribing, taking and giving up partitions, and leaving.
func (c *Coordinator) ConsumerGroupHeartbeat(ctx context.Context, caller Caller, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	var reply *heartbeatReply
	err := validateHeartbeat(req)
	if err == nil {
		err = c.do(ctx, req.Group, func(sh *shard, s *coordinator.Step) error {
			return sh.grow(s, allowance.TabOf(ctx), sh.heartbeatGrowth(caller, req), func() (err error) {
				reply, err = sh.consumerHeartbeat(s, caller, req)
				return err
			})
		})
	}
	if err != nil {
		reply = &heartbeatReply{ErrorCode: errorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
	}
	reply.Version = req.Version
	return reply
}

func (sh *shard) consumerHeartbeat(s *coordinator.Step, caller Caller, req *heartbeatRequest) (*heartbeatReply, error) {
	if offered := sh.settings.ConsumerAssignors; req.ServerAssignor != nil && !slices.Contains(offered, *req.ServerAssignor) {
		return nil, kafka.Errorf(kerr.UnsupportedAssignor, "ServerAssignor %s is not supported. Supported assignors: %s.",
			*req.ServerAssignor, strings.Join(offered, ", "))
	}
	if sh.consumer[req.Group] == nil {
		var err error
		switch classic := sh.classic[req.Group]; {
		case req.MemberEpoch != joinEpoch && classic != nil:
			err = notConsumerGroup(req.Group)
		case req.MemberEpoch < joinEpoch:
			err = groupNotFound(req.Group)
		case req.MemberEpoch > joinEpoch:
			err = kafka.Errorf(kerr.GroupIDNotFound, "Consumer group %s not found.", req.Group)
		case classic != nil:
			err = classic.upgrade(s, req.InstanceID)
		default:
			err = s.Write(newConsumerGroup(sh, req.Group).epochRecord(firstEpoch, 0))
		}
		if err != nil {
			return nil, err
		}
	}
	if req.MemberEpoch < joinEpoch {
		return sh.consumer[req.Group].leave(s, req)
	}
	return sh.consumer[req.Group].heartbeat(s, caller, req)
}

func (g *consumerGroup) heartbeat(s *coordinator.Step, caller Caller, req *heartbeatRequest) (*heartbeatReply, error) {
	id := req.MemberID
	if id == "" {
		id = kafka.NewUUID().String()
	}
	var reported partitionSet
	if req.Topics != nil {
		reported = partitionSet{}
		for _, t := range req.Topics {
			reported.add(t.TopicID, t.Partitions)
		}
	}
	before, err := g.identify(id, req, reported)
	if err != nil {
		return nil, err
	}
	was := orZero(before)
	p := updatedProfile(was.profile, caller, req)
	m := before
	if m == nil || m.id != id || m.classic() || describesMember(req) || caller.ClientID != m.ClientID || caller.Host != m.ClientHost {
		if m, err = g.enroll(s, id, &p, before); err != nil {
			return nil, err
		}
	}
	g.recognize(m, caller.Identity)
	g.keepAlive(s, m)
	timing := g.timing(s)
	if err := g.retarget(s, timing.assignment); err != nil {
		return nil, err
	}
	moved, err := g.reconcile(s, m, reported, !sameSubscription(&was.profile, &p))
	if err != nil {
		return nil, err
	}
	if moved || was.classic() {
		g.watchRevocation(s, m)
	}

	reply := &heartbeatReply{MemberID: &id, MemberEpoch: m.epoch, HeartbeatIntervalMillis: int32(timing.heartbeat.Milliseconds())}
	// A client that may have lost a reply sends everything, and gets everything.
	full := req.RebalanceTimeoutMillis != -1 && req.Topics != nil && (req.SubscribedTopicNames != nil || req.SubscribedTopicRegex != nil)
	if full || req.MemberEpoch != was.epoch || moved && !m.assigned.same(was.assigned) {
		reply.Assignment = &kmsg.ConsumerGroupHeartbeatResponseAssignment{}
		for _, t := range m.assigned.byTopic() {
			reply.Assignment.Topics = append(reply.Assignment.Topics,
				kmsg.ConsumerGroupHeartbeatResponseAssignmentTopic{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
	return reply, nil
}

// identify returns the member that req comes from or takes the place of, and
// nil for a new one.
func (g *consumerGroup) identify(id string, req *heartbeatRequest, reported partitionSet) (*consumerMember, error) {
	if req.MemberEpoch != joinEpoch {
		m, err := g.member(id, req.InstanceID)
		if err != nil {
			return nil, err
		}
		return m, m.checkEpoch(req.MemberEpoch, reported)
	}
	m, holder := g.members[id], g.holder(req.InstanceID)
	switch {
	case holder == nil && m == nil:
		return nil, g.checkRoom()
	case holder == nil || holder == m:
		return m, nil // It was fenced, or lost its first reply, and owns nothing.
	case m == nil && (holder.epoch == staticLeaveEpoch || holder.classic()):
		return holder, nil
	default:
		return nil, kafka.Errorf(kerr.UnreleasedInstanceID,
			"Static member %s with instance id %s cannot join the group because the instance id is owned by %s member.", id, *req.InstanceID, holder.id)
	}
}

// checkEpoch also accepts the previous epoch, from a member that lost the reply
// with the new one and owns nothing that it should not.
func (m *consumerMember) checkEpoch(epoch int32, reported partitionSet) error {
	relation := "smaller"
	switch {
	case epoch == m.epoch:
		return nil
	case epoch > m.epoch:
		relation = "greater"
	case epoch == m.previousEpoch && reported != nil && reported.within(m.assigned):
		return nil
	}
	return kafka.Errorf(kerr.FencedMemberEpoch, "The consumer group member has a %s member epoch (%d) than the one known by the "+
		"group coordinator (%d). The member must abandon all its partitions and rejoin.", relation, epoch, m.epoch)
}

// describesMember reports whether req has any field that may change a profile.
func describesMember(req *heartbeatRequest) bool {
	return req.RackID != nil || req.RebalanceTimeoutMillis != -1 || req.ServerAssignor != nil ||
		req.SubscribedTopicNames != nil || req.SubscribedTopicRegex != nil
}

// updatedProfile applies req to p. A null field means no change.
func updatedProfile(p profile, caller Caller, req *heartbeatRequest) profile {
	p.ClientID, p.ClientHost, p.ClassicMemberMetadata = caller.ClientID, caller.Host, nil
	p.InstanceID, p.RackID = cmp.Or(req.InstanceID, p.InstanceID), cmp.Or(req.RackID, p.RackID)
	p.ServerAssignor = cmp.Or(req.ServerAssignor, p.ServerAssignor)
	p.SubscribedTopicRegex = cmp.Or(req.SubscribedTopicRegex, p.SubscribedTopicRegex, new(""))
	if req.RebalanceTimeoutMillis != -1 {
		p.RebalanceTimeoutMs = req.RebalanceTimeoutMillis
	}
	if req.SubscribedTopicNames != nil {
		p.SubscribedTopicNames = sortedNames(req.SubscribedTopicNames)
	}
	return p
}

func (g *consumerGroup) leave(s *coordinator.Step, req *heartbeatRequest) (*heartbeatReply, error) {
	m, err := g.member(req.MemberID, req.InstanceID)
	if err != nil {
		return nil, err
	}
	reply := &heartbeatReply{MemberID: &req.MemberID, MemberEpoch: req.MemberEpoch}
	if req.MemberEpoch == leaveEpoch {
		return reply, g.remove(s, "it left", m)
	}
	// Its successor may commit to these partitions at whatever epoch it gets.
	away := progress{epoch: staticLeaveEpoch, previousEpoch: m.previousEpoch, state: m.state, assigned: partitionSet{}}
	for p := range m.assigned {
		away.assigned[p] = joinEpoch
	}
	if err := s.Write(g.progressRecord(m.id, away)); err != nil {
		return nil, err
	}
	s.Cancel(rebalanceTimer{m})
	return reply, nil
}
