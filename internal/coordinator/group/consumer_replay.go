package group

import (
	"highwater/internal/coordinator/group/assignor"
	"highwater/internal/coordinator/group/schema"
)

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
