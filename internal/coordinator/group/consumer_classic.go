package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
)

// A consumer group serves a classic member as a follower in a group of its own.
// Its generation is its member epoch, JoinGroup reports what it owns and takes
// it one step towards its target, SyncGroup tells it the result, and Heartbeat
// asks it to rejoin whenever it has another step to take.

func (g *consumerGroup) classicJoin(s *coordinator.Step, j joiner) error {
	before, err := g.identifyJoiner(j)
	if err != nil {
		return err
	}
	if _, shared := g.support.firstShared(j.protocols, g.classicMembers); !shared || j.ProtocolType != consumerProtocol {
		return kerr.InconsistentGroupProtocol
	}
	id := j.MemberID
	if id == "" {
		id = j.newMemberID()
	}
	if j.needsID() {
		j.reply <- joinFailure(id, kerr.MemberIDRequired)
		return nil
	}
	sub, ok := parseSubscription(j.protocols[0].Metadata)
	if !ok {
		return kerr.InconsistentGroupProtocol
	}
	was := orZero(before)
	p := classicProfile(&classicMember{
		instanceID: j.InstanceID, caller: j.caller, protocols: j.protocols,
		sessionTimeout: millis(j.SessionTimeoutMillis), rebalanceTimeout: millis(j.rebalanceTimeoutMs()),
	}, sub)
	m, err := g.enroll(s, id, p, before)
	if err != nil {
		return err
	}
	g.keepAlive(s, m)
	// With a delayed target the member would rejoin in a tight loop.
	if err := g.retarget(s, 0); err != nil {
		return err
	}
	if _, err := g.reconcile(s, m, ownedBy(sub, s.Image), !sameSubscription(&was.profile, p)); err != nil {
		return err
	}
	m.mustRejoin = false
	g.setDeadline(s, m, "it did not sync in time")
	reply := &kmsg.JoinGroupResponse{Generation: m.epoch, ProtocolType: new(consumerProtocol), Protocol: &j.protocols[0].Name, MemberID: id}

	if before != nil && !was.classic() && g.mayDowngradeWithout(nil) {
		// It has taken the place of the last member that spoke KIP-848.
		if err := g.downgrade(s, nil); err != nil {
			g.shard.logger.Warn("could not make a group classic", zap.String("group", g.id), zap.Error(err))
		} else {
			reply.Protocol = g.shard.classic[g.id].protocol
		}
	}
	j.reply <- reply
	return nil
}

// identifyJoiner returns the member that j comes from or takes the place of,
// and nil for a new one.
func (g *consumerGroup) identifyJoiner(j joiner) (m *consumerMember, err error) {
	switch {
	case j.InstanceID == nil:
		m = g.members[j.MemberID]
	case j.MemberID == "":
		m = g.holder(j.InstanceID)
	default:
		if m, err = g.member(j.MemberID, j.InstanceID); err != nil {
			return nil, err
		}
	}
	if g.shard.settings.MigrationPolicy == MigrateDisabled && (m == nil || !m.classic()) {
		return nil, kerr.InconsistentGroupProtocol
	}
	if m == nil {
		return nil, g.checkRoom()
	}
	return m, nil
}

func classicProfile(m *classicMember, sub kmsg.ConsumerMemberMetadata) *profile {
	return &profile{
		InstanceID: m.instanceID, RackID: orNull(orZero(sub.Rack)), ClientID: m.caller.ClientID, ClientHost: m.caller.Host,
		SubscribedTopicNames: sortedNames(sub.Topics), SubscribedTopicRegex: new(""),
		RebalanceTimeoutMs: int32(m.rebalanceTimeout.Milliseconds()),
		ClassicMemberMetadata: &schema.ClassicMemberMetadata{
			SessionTimeoutMs: int32(m.sessionTimeout.Milliseconds()), SupportedProtocols: m.protocols,
		},
	}
}

// classicMember returns the member that a classic request comes from.
func (g *consumerGroup) classicMember(id string, instanceID *string, generation int32) (*consumerMember, error) {
	m, err := g.member(id, instanceID)
	switch {
	case err != nil:
		return nil, err
	case !m.classic():
		return nil, kerr.UnknownMemberID
	case generation != m.epoch:
		return nil, kerr.IllegalGeneration
	}
	return m, nil
}

func (g *consumerGroup) classicSync(s *coordinator.Step, req *kmsg.SyncGroupRequest, w waiter[kmsg.SyncGroupResponse]) error {
	m, err := g.classicMember(req.MemberID, req.InstanceID, req.Generation)
	if err != nil {
		return err
	}
	protocol := m.ClassicMemberMetadata.SupportedProtocols[0]
	if err := checkProtocol(req, consumerProtocol, protocol.Name); err != nil {
		return err
	}
	// A member with partitions to give up needs this reply to learn which.
	if g.epoch > m.epoch && m.state != schema.MemberUnrevokedPartitions {
		return kerr.RebalanceInProgress
	}
	m.mustRejoin = false
	s.Cancel(rebalanceTimer{m})
	g.keepAlive(s, m)
	w <- &kmsg.SyncGroupResponse{
		ProtocolType: new(consumerProtocol), Protocol: &protocol.Name,
		MemberAssignment: embedAssignment(m.assigned, protocol.Metadata, s.Image),
	}
	return nil
}

func (g *consumerGroup) classicHeartbeat(s *coordinator.Step, req *kmsg.HeartbeatRequest) error {
	m, err := g.classicMember(req.MemberID, req.InstanceID, req.Generation)
	if err != nil {
		return err
	}
	g.keepAlive(s, m)
	behind := m.epoch < g.epoch || g.topics(s.Image).hash != g.topicsHash
	switch {
	case behind, m.state == schema.MemberUnrevokedPartitions:
	case m.state == schema.MemberUnreleasedPartitions && !g.waitsForOthers(s, m):
	default:
		return nil
	}
	if !m.mustRejoin {
		m.mustRejoin = true
		g.setDeadline(s, m, "it did not rejoin in time")
	}
	return kerr.RebalanceInProgress
}

// waitsForOthers reports whether some of m's target is still another member's.
func (g *consumerGroup) waitsForOthers(s *coordinator.Step, m *consumerMember) bool {
	for p := range g.wantedTarget(s, m) {
		if !m.assigned.has(p) && g.owners[p] > 0 {
			return true
		}
	}
	return false
}

// classicLeave removes members of either protocol, as operators do with
// LeaveGroup, and fills in each one's outcome.
func (g *consumerGroup) classicLeave(s *coordinator.Step, leavers []kmsg.LeaveGroupRequestMember, outcomes []error) error {
	leaving := map[string]*consumerMember{}
	for i, leaver := range leavers {
		id := leaver.MemberID
		if holder := g.holder(leaver.InstanceID); id == "" && holder != nil {
			id = holder.id
		}
		var m *consumerMember
		if m, outcomes[i] = g.member(id, leaver.InstanceID); m != nil {
			leaving[id] = m
		}
	}
	if len(leaving) == 0 {
		return nil
	}
	return g.remove(s, "it left", sortedValues(leaving)...)
}
