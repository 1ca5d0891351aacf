package group

import (
	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
)

func (g *consumerGroup) epochRecord(epoch int32, topicsHash int64) coordinator.Record {
	return newRecord(&schema.ConsumerGroupMetadataKey{GroupID: g.id},
		&schema.ConsumerGroupMetadataValue{Epoch: epoch, MetadataHash: topicsHash})
}

func (g *consumerGroup) targetEpochRecord(epoch int32, timestamp int64) coordinator.Record {
	return newRecord(&schema.ConsumerGroupTargetAssignmentMetadataKey{GroupID: g.id},
		&schema.ConsumerGroupTargetAssignmentMetadataValue{AssignmentEpoch: epoch, AssignmentTimestamp: timestamp})
}

func (g *consumerGroup) profileRecord(member string, p *profile) coordinator.Record {
	return newRecord(&schema.ConsumerGroupMemberMetadataKey{GroupID: g.id, MemberID: member}, p)
}

func (g *consumerGroup) targetRecord(member string, target partitionSet) coordinator.Record {
	var value schema.ConsumerGroupTargetAssignmentMemberValue
	for _, t := range target.byTopic() {
		value.TopicPartitions = append(value.TopicPartitions, schema.TopicPartition{TopicID: t.TopicID, Partitions: t.Partitions})
	}
	return newRecord(&schema.ConsumerGroupTargetAssignmentMemberKey{GroupID: g.id, MemberID: member}, &value)
}

func (g *consumerGroup) progressRecord(member string, p progress) coordinator.Record {
	return newRecord(&schema.ConsumerGroupCurrentMemberAssignmentKey{GroupID: g.id, MemberID: member},
		&schema.ConsumerGroupCurrentMemberAssignmentValue{
			MemberEpoch: p.epoch, PreviousMemberEpoch: p.previousEpoch, State: p.state,
			AssignedPartitions: p.assigned.byTopic(), PartitionsPendingRevocation: p.revoking.byTopic(),
		})
}

func (g *consumerGroup) memberTombstones(member string) []coordinator.Record {
	return []coordinator.Record{
		tombstone(&schema.ConsumerGroupCurrentMemberAssignmentKey{GroupID: g.id, MemberID: member}),
		tombstone(&schema.ConsumerGroupTargetAssignmentMemberKey{GroupID: g.id, MemberID: member}),
		tombstone(&schema.ConsumerGroupMemberMetadataKey{GroupID: g.id, MemberID: member}),
	}
}

func (g *consumerGroup) tombstones() []coordinator.Record {
	var records []coordinator.Record
	for _, m := range sortedValues(g.members) {
		records = append(records, g.memberTombstones(m.id)...)
	}
	return append(records,
		tombstone(&schema.ConsumerGroupTargetAssignmentMetadataKey{GroupID: g.id}),
		tombstone(&schema.ConsumerGroupMetadataKey{GroupID: g.id}))
}
