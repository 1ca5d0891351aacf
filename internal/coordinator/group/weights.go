package group

import (
	"time"

	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
)

// About what each thing takes in memory, besides its names and bytes.
const (
	groupBytes         = 900
	memberBytes        = 900
	pendingMemberBytes = 300
	listedBytes        = 96  // a member's protocol, or a topic that it names
	assignedBytes      = 64  // a partition, in each set that a consumer member has
	topicBytes         = 450 // a group's offsets in one topic
	offsetBytes        = 72
	metadataBytes      = 160 // an offset's text, if it has one
	pendingOffsetBytes = 600

	// idCopies is how many maps may hold a group's id, each its own copy.
	idCopies = 3
)

// sweepInterval is how soon members that have gone stop counting.
const sweepInterval = 10 * time.Second

// weight is the memory that one group takes. That of its offsets follows each
// record. That of its members is worked out anew when a request may have added
// to it, and at each sweep.
type weight struct{ members, offsets int64 }

// scales hold a loaded shard's part of the broker's limits.
type scales struct {
	groups, bytes allowance.Account
	byGroup       map[string]weight // without zeros
	sweeping      bool
}

func newScales(s Settings) scales {
	return scales{groups: allowance.Account{Pool: s.Groups}, bytes: allowance.Account{Pool: s.Bytes}, byGroup: map[string]weight{}}
}

func (sc *scales) add(group string, change weight) {
	if change == (weight{}) {
		return
	}
	sc.bytes.Add(change.members + change.offsets)
	w := sc.byGroup[group]
	if w = (weight{w.members + change.members, w.offsets + change.offsets}); w == (weight{}) {
		delete(sc.byGroup, group)
	} else {
		sc.byGroup[group] = w
	}
}

func (sc *scales) clear() {
	sc.groups.Set(0)
	sc.bytes.Set(0)
}

// weighLoaded weighs all that the load has brought.
func (sh *shard) weighLoaded(s *coordinator.Step) {
	sh.weighOffsets()
	for id := range sh.classic {
		sh.reweigh(s, id)
	}
	for id := range sh.consumer {
		sh.reweigh(s, id)
	}
}

func (sh *shard) weighOffsets() {
	for group, topics := range sh.offsets.groups {
		var total int64
		for topic, partitions := range topics {
			total += topicWeight(topic)
			for _, c := range partitions {
				total += offsetWeight(c.details.Value().metadata)
			}
		}
		sh.scales.add(group, weight{offsets: total})
	}
	for group, partitions := range sh.pending.groups {
		for tp := range partitions {
			sh.scales.add(group, weight{offsets: sh.pendingWeight(offsetID{group, tp})})
		}
	}
}

func topicWeight(topic string) int64 { return topicBytes + int64(len(topic)) }

func offsetWeight(metadata string) int64 {
	if metadata == "" {
		return offsetBytes
	}
	return offsetBytes + metadataBytes + int64(len(metadata))
}

func pendingOffsetWeight(id offsetID, metadata string) int64 {
	return pendingOffsetBytes + int64(len(id.group)+len(id.partition.Topic)) + offsetWeight(metadata)
}

func (sh *shard) pendingWeight(id offsetID) (total int64) {
	for _, p := range sh.pending.of(id) {
		total += pendingOffsetWeight(id, p.value.details.Value().metadata)
	}
	return total
}

// weightAt returns what would be freed if one partition's offsets were deleted.
// It is 0 during the load.
func (sh *shard) weightAt(id offsetID) int64 {
	if !sh.loaded {
		return 0
	}
	total := sh.pendingWeight(id)
	partitions := sh.offsets.groups[id.group][id.partition.Topic]
	if c, ok := partitions[id.partition.Partition]; ok {
		total += offsetWeight(c.details.Value().metadata)
		if len(partitions) == 1 {
			total += topicWeight(id.partition.Topic)
		}
	}
	return total
}

// reweighAt follows a change to one partition's offsets.
func (sh *shard) reweighAt(id offsetID, before int64) {
	sh.scales.add(id.group, weight{offsets: sh.weightAt(id) - before})
}

// reweigh follows a change to a group's members, or to whether it exists.
func (sh *shard) reweigh(s *coordinator.Step, id string) {
	var members int64
	if g := sh.group(id); g != nil {
		members = groupWeight(id) + g.membersWeight()
	}
	sh.scales.add(id, weight{members: members - sh.scales.byGroup[id].members})
	sh.scales.groups.Set(int64(len(sh.classic) + len(sh.consumer)))
	if !sh.scales.sweeping && members > 0 {
		sh.scales.sweeping = true
		s.Schedule(sweepTimer{}, s.Now.Add(sweepInterval), sh.sweep)
	}
}

// weighIfNew follows a commit, which may have created its group.
func (sh *shard) weighIfNew(s *coordinator.Step, id string) {
	if sh.scales.byGroup[id].members == 0 {
		sh.reweigh(s, id)
	}
}

// sweep also deletes, if room is short, the groups that hold nothing at all and
// that the next check for expiry would take anyway.
func (sh *shard) sweep(s *coordinator.Step) {
	sh.scales.sweeping = false
	deleting := sh.crowded()
	for id := range sh.scales.byGroup {
		if deleting && sh.isVacant(id) {
			if err := sh.deleteGroup(s, id); err != nil {
				sh.logger.Warn("could not delete an unused group", zap.Error(err))
				deleting = false
			}
		}
		sh.reweigh(s, id)
	}
}

func (sh *shard) isVacant(id string) bool {
	g := sh.group(id)
	return g != nil && g.empty() && g.membersWeight() == 0 && sh.offsets.groups[id] == nil && sh.pending.groups[id] == nil
}

func groupWeight(id string) int64 { return groupBytes + idCopies*int64(len(id)) }

func pendingMemberWeight(id string) int64 { return pendingMemberBytes + int64(len(id)) }

func (g *classicGroup) membersWeight() int64 {
	total := g.pendingWeight
	for _, m := range g.members {
		total += m.weight()
	}
	return total
}

func (m *classicMember) weight() int64 {
	texts := len(m.id) + len(orZero(m.instanceID)) + len(m.caller.ClientID) + len(m.assignment)
	return memberBytes + int64(texts) + protocolsWeight(m.protocols)
}

func protocolsWeight(protocols []schema.ClassicProtocol) (total int64) {
	for _, p := range protocols {
		total += listedBytes + int64(len(p.Name)+len(p.Metadata))
	}
	return total
}

// membersWeight counts each assigned partition in the member's set, the group's
// owners and the target.
func (g *consumerGroup) membersWeight() (total int64) {
	for _, m := range g.members {
		total += m.profileWeight + 2*assignedBytes*int64(len(m.assigned)+len(m.revoking))
	}
	return total
}

func profileWeight(id string, p *profile) int64 {
	total := memberBytes + int64(len(id)+len(p.ClientID)+len(orZero(p.InstanceID))+len(orZero(p.RackID))+len(orZero(p.SubscribedTopicRegex)))
	for _, name := range p.SubscribedTopicNames {
		total += listedBytes + int64(len(name))
	}
	if p.ClassicMemberMetadata != nil {
		total += protocolsWeight(p.ClassicMemberMetadata.SupportedProtocols)
	}
	return total
}
