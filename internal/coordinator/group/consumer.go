package group

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/internal/coordinator/group/assignor"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// Member epochs with a meaning of their own.
const (
	joinEpoch        = 0
	leaveEpoch       = -1
	staticLeaveEpoch = -2 // A static member is away, and keeps its partitions.
)

// firstEpoch is that of a new group, and of its empty target.
const firstEpoch = 1

// consumerGroup is a KIP-848 group. Its epoch rises whenever it needs a new
// target assignment, and each member then moves to its target at its own pace.
// Only replaying records changes it.
type consumerGroup struct {
	shard *shard
	id    string

	epoch       int32
	topicsHash  int64 // of the topics as they were at that epoch
	targetEpoch int32
	targetTime  int64 // in Unix milliseconds, or 0
	members     map[string]*consumerMember
	targets     map[string]assignor.Assignment // by member

	// These follow from the members.
	instances      map[string]*consumerMember
	owners         map[partitionID]int // above 1 only in a replay, or if classic members disagreed
	subscriptions  subscriptions
	assignors      tally
	classicMembers int
	support        protocolSupport // among the classic members
	view           *topicView
}

// profile is who a member is and what it asks for. Its topic names are sorted.
type profile = schema.ConsumerGroupMemberMetadataValue

type consumerMember struct {
	id string
	profile
	progress
	profileWeight int64

	identity   auth.Identity // zero until this coordinator has heard from it
	mustRejoin bool          // This classic member has been told to, and its time runs.
}

func (m *consumerMember) classic() bool { return m.ClassicMemberMetadata != nil }

func newConsumerGroup(sh *shard, id string) *consumerGroup {
	return &consumerGroup{
		shard: sh, id: id, epoch: firstEpoch, targetEpoch: firstEpoch,
		members:       map[string]*consumerMember{},
		targets:       map[string]assignor.Assignment{},
		instances:     map[string]*consumerMember{},
		owners:        map[partitionID]int{},
		subscriptions: subscriptions{tally{}, tally{}},
		assignors:     tally{},
		support:       protocolSupport{},
	}
}

func (g *consumerGroup) empty() bool { return len(g.members) == 0 }

func (g *consumerGroup) state() groupState {
	if g.empty() {
		return stateEmpty
	}
	if g.epoch > g.targetEpoch {
		return stateAssigning
	}
	for _, m := range g.members {
		if m.state != schema.MemberStable || m.epoch != g.targetEpoch {
			return stateReconciling
		}
	}
	return stateStable
}

// member returns the member that a request comes from.
func (g *consumerGroup) member(id string, instanceID *string) (*consumerMember, error) {
	if instanceID == nil {
		if m := g.members[id]; m != nil {
			return m, nil
		}
		return nil, kafka.Errorf(kerr.UnknownMemberID, "Member %s is not a member of group %s.", id, g.id)
	}
	m := g.instances[*instanceID]
	if m == nil {
		return nil, kafka.Errorf(kerr.UnknownMemberID, "Instance id %s is unknown.", *instanceID)
	}
	if m.id != id {
		return nil, kafka.Errorf(kerr.FencedInstanceID, "Static member %s with instance id %s was fenced by member %s.", id, *instanceID, m.id)
	}
	return m, nil
}

// holder returns the static member with that instance id, if there is one.
func (g *consumerGroup) holder(instanceID *string) *consumerMember {
	if instanceID == nil {
		return nil
	}
	return g.instances[*instanceID]
}

func (g *consumerGroup) replayEpoch(_ string, v *schema.ConsumerGroupMetadataValue) {
	if v == nil {
		delete(g.shard.consumer, g.id)
		return
	}
	g.epoch, g.topicsHash = v.Epoch, v.MetadataHash
}

func (g *consumerGroup) replayTargetEpoch(_ string, v *schema.ConsumerGroupTargetAssignmentMetadataValue) {
	g.targetEpoch, g.targetTime = firstEpoch, 0
	if v != nil {
		g.targetEpoch, g.targetTime = v.AssignmentEpoch, v.AssignmentTimestamp
	}
}

func (g *consumerGroup) replayTarget(id string, v *schema.ConsumerGroupTargetAssignmentMemberValue) {
	if v == nil {
		delete(g.targets, id)
		return
	}
	target := assignor.Assignment{}
	for _, t := range v.TopicPartitions {
		target[t.TopicID] = t.Partitions
	}
	g.targets[id] = target
}

func (g *consumerGroup) replayProfile(id string, v *profile) {
	m := g.ensureMember(id)
	g.countProfile(m, -1)
	if g.holder(m.InstanceID) == m {
		delete(g.instances, *m.InstanceID)
	}
	if v == nil || !sameSubscription(&m.profile, v) {
		g.view = nil
	}
	if v == nil {
		g.countOwner(m, -1)
		delete(g.members, id)
		return
	}
	m.profile, m.profileWeight = *v, profileWeight(id, v)
	g.countProfile(m, 1)
	if m.InstanceID != nil {
		g.instances[*m.InstanceID] = m
	}
}

func (g *consumerGroup) replayProgress(id string, v *schema.ConsumerGroupCurrentMemberAssignmentValue) {
	if v == nil && g.members[id] == nil {
		return
	}
	m := g.ensureMember(id)
	g.countOwner(m, -1)
	m.progress = progress{}
	if v != nil {
		m.progress = progress{
			epoch: v.MemberEpoch, previousEpoch: v.PreviousMemberEpoch, state: v.State,
			assigned: setFromRecord(v.AssignedPartitions, v.MemberEpoch),
			revoking: setFromRecord(v.PartitionsPendingRevocation, v.MemberEpoch),
		}
	}
	g.countOwner(m, 1)
}

func (g *consumerGroup) ensureMember(id string) *consumerMember {
	if g.members[id] == nil {
		g.members[id] = &consumerMember{id: id}
	}
	return g.members[id]
}

func (g *consumerGroup) countProfile(m *consumerMember, n int) {
	g.subscriptions.add(&m.profile, n)
	if m.ServerAssignor != nil {
		g.assignors.add(*m.ServerAssignor, n)
	}
	if m.classic() {
		g.classicMembers += n
		g.support.add(m.ClassicMemberMetadata.SupportedProtocols, n)
	}
}

func (g *consumerGroup) countOwner(m *consumerMember, n int) {
	for _, held := range []partitionSet{m.assigned, m.revoking} {
		for p := range held {
			if g.owners[p] += n; g.owners[p] == 0 {
				delete(g.owners, p)
			}
		}
	}
}
