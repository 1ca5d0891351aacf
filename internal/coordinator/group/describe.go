package group

import (
	"context"
	"errors"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// The member types of ConsumerGroupDescribe.
const (
	classicMemberType  = 0
	consumerMemberType = 1
)

// DescribeGroups describes classic groups. It leaves authorized operations to its caller.
func (c *Coordinator) DescribeGroups(ctx context.Context, _ Caller, req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	reply := &kmsg.DescribeGroupsResponse{Version: req.Version}
	for _, id := range req.Groups {
		described := kmsg.NewDescribeGroupsResponseGroup()
		err := c.do(ctx, id, func(sh *shard, _ *coordinator.Step) error {
			switch g := sh.group(id).(type) {
			case *classicGroup:
				g.describe(&described)
				return nil
			case *consumerGroup:
				return kafka.Errorf(kerr.GroupIDNotFound, "Group %s is not a classic group.", id)
			default:
				return groupNotFound(id)
			}
		})
		if err != nil {
			described = kmsg.NewDescribeGroupsResponseGroup()
		}
		if errors.Is(err, kerr.GroupIDNotFound) {
			described.State = string(stateDead)
			if req.Version < 6 {
				err = nil
			}
		}
		described.Group, described.ErrorCode, described.ErrorMessage = id, errorCode(err), kafka.ErrorMessage(err)
		reply.Groups = append(reply.Groups, described)
	}
	return reply
}

func (g *classicGroup) describe(described *kmsg.DescribeGroupsResponseGroup) {
	described.State, described.ProtocolType = string(g.state), g.protocolType
	if g.state == stateStable {
		described.Protocol = orZero(g.protocol)
	}
	for _, m := range g.sortedMembers() {
		member := kmsg.DescribeGroupsResponseGroupMember{
			MemberID: m.id, InstanceID: m.instanceID, ClientID: m.caller.ClientID, ClientHost: m.caller.Host, MemberAssignment: m.assignment,
		}
		if g.state == stateStable {
			member.ProtocolMetadata = metadataFor(m.protocols, described.Protocol)
		}
		described.Members = append(described.Members, member)
	}
}

// ConsumerGroupDescribe describes consumer groups. It leaves authorized
// operations to its caller.
func (c *Coordinator) ConsumerGroupDescribe(ctx context.Context, _ Caller, req *kmsg.ConsumerGroupDescribeRequest) *kmsg.ConsumerGroupDescribeResponse {
	reply := &kmsg.ConsumerGroupDescribeResponse{Version: req.Version}
	for _, id := range req.Groups {
		described := kmsg.NewConsumerGroupDescribeResponseGroup()
		err := c.doNamed(ctx, id, func(sh *shard, s *coordinator.Step) error {
			switch g := sh.group(id).(type) {
			case *consumerGroup:
				g.describe(&described, s.Image)
				return nil
			case *classicGroup:
				return notConsumerGroup(id)
			default:
				return groupNotFound(id)
			}
		})
		if err != nil {
			described = kmsg.NewConsumerGroupDescribeResponseGroup()
		}
		described.Group, described.ErrorCode, described.ErrorMessage = id, errorCode(err), kafka.ErrorMessage(err)
		reply.Groups = append(reply.Groups, described)
	}
	return reply
}

func (g *consumerGroup) describe(described *kmsg.ConsumerGroupDescribeResponseGroup, image *metadata.Image) {
	described.State, described.Epoch, described.AssignmentEpoch = string(g.state()), g.epoch, g.targetEpoch
	described.AssignorName = g.shard.chooseAssignor(g.assignors)
	for _, m := range sortedValues(g.members) {
		owned := partitionSet{}
		maps.Copy(owned, m.assigned)
		maps.Copy(owned, m.revoking)
		member := kmsg.ConsumerGroupDescribeResponseGroupMember{
			MemberID: m.id, InstanceID: m.InstanceID, RackID: m.RackID, MemberEpoch: m.epoch, MemberType: consumerMemberType,
			ClientID: m.ClientID, ClientHost: m.ClientHost,
			SubscribedTopics: m.SubscribedTopicNames, SubscribedTopicRegex: m.SubscribedTopicRegex,
			Assignment:       describeAssignment(owned, image),
			TargetAssignment: describeAssignment(setFromTarget(g.targets[m.id]), image),
		}
		if m.classic() {
			member.MemberType = classicMemberType
		}
		described.Members = append(described.Members, member)
	}
}

func describeAssignment(partitions partitionSet, image *metadata.Image) (assignment kmsg.Assignment) {
	for _, t := range partitions.byTopic() {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			assignment.TopicPartitions = append(assignment.TopicPartitions,
				kmsg.AssignmentTopicPartition{TopicID: t.TopicID, Topic: topic.Name, Partitions: t.Partitions})
		}
	}
	return assignment
}
