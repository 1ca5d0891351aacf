package group

import (
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// upgrade turns g into a consumer group, in one batch, for a KIP-848 member
// that is about to join with that instance id. Its members keep their
// partitions, and their generation becomes their epoch.
func (g *classicGroup) upgrade(s *coordinator.Step, instanceID *string) error {
	next := newConsumerGroup(g.shard, g.id)
	records := append(g.tombstones(), next.epochRecord(firstEpoch, 0))
	if !g.empty() {
		converted, problem := g.asConsumerRecords(next, s.Image)
		if problem != "" {
			return kafka.Errorf(kerr.GroupIDNotFound, "Cannot upgrade classic group %s to consumer group because %s.", g.id, problem)
		}
		if limit := g.shard.settings.ConsumerMaxSize; len(g.members) == limit && g.instances[orZero(instanceID)] == nil {
			return groupFull(limit)
		}
		records = append(g.tombstones(), converted...)
	}
	if err := s.Write(records...); err != nil {
		return err
	}
	g.retire(s)
	g.shard.consumer[g.id].resume(s)
	g.shard.logger.Info("a classic group became a consumer group", zap.String("group", g.id))
	return nil
}

// asConsumerRecords returns the records of next, or why there can be none.
func (g *classicGroup) asConsumerRecords(next *consumerGroup, image *metadata.Image) (records []coordinator.Record, problem string) {
	switch settings := &g.shard.settings; {
	case !settings.MigrationPolicy.upgrades():
		return nil, "online upgrade is disabled"
	case g.protocolType != consumerProtocol && len(g.members) > 0:
		return nil, "the group does not use the consumer embedded protocol"
	case len(g.members) > settings.ConsumerMaxSize:
		return nil, "the group size exceeds the consumer group maximum size"
	}
	epoch := max(g.generation, firstEpoch)
	targeted := partitionSet{}
	for _, m := range g.sortedMembers() {
		sub, ok := parseSubscription(m.protocols[0].Metadata)
		var assignment kmsg.ConsumerMemberAssignment
		if !ok || len(m.assignment) > 0 && assignment.ReadFrom(m.assignment) != nil {
			return nil, "the embedded consumer protocol is malformed"
		}
		if len(assignment.UserData) > 0 {
			return nil, "an unsupported custom assignor is in use. " +
				"Please refer to the documentation or switch to a default assignor before re-attempting the upgrade"
		}
		given := partitionSet{}
		for _, t := range assignment.Topics {
			given.addNamed(image, t.Topic, t.Partitions)
		}
		// Midway through a cooperative rebalance, a member may still own what
		// its last assignment left out.
		held := ownedBy(sub, image)
		maps.Copy(held, given)
		now := progress{epoch: epoch, previousEpoch: epoch, assigned: partitionSet{}, revoking: partitionSet{}}
		for p := range held {
			if given.has(p) && !targeted.has(p) {
				now.assigned[p], targeted[p] = epoch, epoch
			} else {
				now.revoking[p], now.state = epoch, schema.MemberUnrevokedPartitions
			}
		}
		next.subscriptions.add(classicProfile(m, sub), 1)
		records = append(records,
			next.profileRecord(m.id, classicProfile(m, sub)), next.targetRecord(m.id, now.assigned), next.progressRecord(m.id, now))
	}
	// Only a stable group's assignment can stand as a target.
	groupEpoch := epoch
	if g.state != stateStable {
		groupEpoch++
	}
	return append(records, next.epochRecord(groupEpoch, next.subscriptions.resolve(image, next.visibleTo).hash), next.targetEpochRecord(epoch, 0)), ""
}

// downgrade turns g, less the leavers, into a classic group, in one batch. Its
// members keep what they own. Unless that is a whole assignment the group gets
// no leader, so that it rebalances, even after a failover.
func (g *consumerGroup) downgrade(s *coordinator.Step, leavers []*consumerMember) error {
	members := sortedValues(g.members)
	staying := maps.Clone(g.members)
	for _, m := range leavers {
		delete(staying, m.id)
	}
	next := newClassicGroup(g.shard, g.id)
	next.protocolType, next.generation = consumerProtocol, g.epoch
	next.enter(s, stateStable)
	for _, m := range staying {
		protocols := m.ClassicMemberMetadata.SupportedProtocols
		next.add(&classicMember{
			id: m.id, instanceID: m.InstanceID, caller: Caller{ClientID: m.ClientID, Host: m.ClientHost}, protocols: protocols,
			sessionTimeout: millis(m.ClassicMemberMetadata.SessionTimeoutMs), rebalanceTimeout: millis(m.RebalanceTimeoutMs),
			assignment: embedAssignment(m.assigned, protocols[0].Metadata, s.Image),
		})
	}
	next.protocol = new(next.electProtocol())
	if len(leavers) == 0 && g.state() == stateStable {
		next.leader = members[0].id
	}
	if err := s.Write(append(g.tombstones(), next.record())...); err != nil {
		return err
	}
	for _, m := range members {
		m.stopTimers(s)
	}
	g.shard.classic[g.id] = next // Unlike its record, it knows every protocol of its members.
	g.shard.logger.Info("a consumer group became a classic group", zap.String("group", g.id))
	next.resume(s)
	return nil
}
