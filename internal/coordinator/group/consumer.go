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
	owners         map[kafka.PartitionID]int // above 1 only in a replay, or if classic members disagreed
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
		owners:        map[kafka.PartitionID]int{},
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
