package group

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

// Only requests that would add to the state are ever refused, so at a limit the
// members that a group has go on, and so do commits to the partitions that it has.
const (
	// How full the broker's memory for groups may be for a new group, and for a new
	// member. The rest is for the rebalances and offsets of those that exist.
	newGroupsPart  = 7.0 / 8
	newMembersPart = 15.0 / 16
	// groupShares keeps one group to that fraction of the memory.
	groupShares = 4
)

// growth is what a request is expected to add to a group.
type growth struct {
	group     string
	bytes     int64
	newMember bool
}

func (sh *shard) crowded() bool { return sh.settings.Bytes.Crowded() || sh.settings.Groups.Crowded() }

// checkRoom returns an error of that kind unless g is within the limits.
func (sh *shard) checkRoom(s *coordinator.Step, tab *allowance.Tab, g growth, kind *kerr.Error) error {
	groups, memory := sh.settings.Groups, sh.settings.Bytes
	if g.bytes <= 0 || memory == nil {
		return nil
	}
	isNew, had := sh.group(g.group) == nil, sh.scales.byGroup[g.group]
	if isNew {
		g.bytes += groupWeight(g.group)
	}
	switch {
	case isNew && !groups.Fits(1):
		return groups.Refuse(kafka.Errorf(kind, "The broker has %d groups, and %s is %d.", groups.Used(), groups.Setting, groups.Max))
	case isNew && memory.Holds(newGroupsPart), g.newMember && memory.Holds(newMembersPart), !memory.Fits(g.bytes):
		return memory.Refuse(kafka.Errorf(kind, "The broker's groups take %d bytes, and %s is %d.", memory.Used(), memory.Setting, memory.Max))
	case had.members+had.offsets+g.bytes > memory.Max/groupShares:
		return memory.Refuse(kafka.Errorf(kind, "Group %.100q would take more than a quarter of %s, which is %d.", g.group, memory.Setting, memory.Max))
	case sh.crowded() && !tab.Charge(memory, g.bytes, s.Now) && (isNew || g.newMember):
		return memory.Refuse(kafka.Errorf(kind, "This client adds groups or members faster than its share of %s.", memory.Setting))
	}
	return nil
}

// grow runs change, which may add to a group's members, if there is room for that.
func (sh *shard) grow(s *coordinator.Step, tab *allowance.Tab, g growth, change func() error) error {
	if err := sh.checkRoom(s, tab, g, kerr.GroupMaxSizeReached); err != nil {
		return err
	}
	if g.bytes > 0 {
		defer sh.reweigh(s, g.group)
	}
	return change()
}

func (sh *shard) joinGrowth(j joiner) growth {
	asked := classicMember{instanceID: j.InstanceID, caller: j.caller, protocols: j.protocols}
	var had int64
	switch g := sh.group(j.Group).(type) {
	case *classicGroup:
		if m := returning(j, g.members, g.instances); m != nil {
			had = m.weight() - int64(len(m.id)+len(m.assignment))
		}
	case *consumerGroup:
		if m := returning(j, g.members, g.instances); m != nil {
			had = m.profileWeight
		}
	}
	return growth{group: j.Group, bytes: asked.weight() - had, newMember: had == 0}
}

// returning finds the member that j is, or whose place it takes.
func returning[M any](j joiner, members, instances map[string]*M) *M {
	if j.InstanceID != nil {
		return instances[*j.InstanceID]
	}
	return members[j.MemberID]
}

// syncGrowth is nothing unless req is the one that settles a generation.
func (sh *shard) syncGrowth(req *kmsg.SyncGroupRequest) growth {
	grown := growth{group: req.Group}
	if g := sh.classic[req.Group]; g != nil && g.state == stateCompleting && req.MemberID == g.leader {
		for _, a := range req.GroupAssignment {
			grown.bytes += int64(len(a.MemberAssignment))
		}
		for _, m := range g.members {
			grown.bytes -= int64(len(m.assignment))
		}
	}
	return grown
}

func (sh *shard) heartbeatGrowth(caller Caller, req *heartbeatRequest) growth {
	var m *consumerMember
	if g := sh.consumer[req.Group]; g != nil {
		if m = g.holder(req.InstanceID); m == nil {
			m = g.members[req.MemberID]
		}
	}
	switch {
	case req.MemberEpoch < joinEpoch, m == nil && req.MemberEpoch != joinEpoch:
		return growth{} // It leaves, or will be told to join.
	case m != nil && !describesMember(req) && caller.ClientID == m.ClientID:
		return growth{}
	}
	was := orZero(m)
	next := updatedProfile(was.profile, caller, req)
	return growth{group: req.Group, bytes: profileWeight(req.MemberID, &next) - was.profileWeight, newMember: m == nil}
}

// commitGrowth returns what committing to one partition would add for good. A
// pending offset is soon gone, and counts only while another's is beside it.
func (sh *shard) commitGrowth(id offsetID, metadata string) int64 {
	bytes := offsetWeight(metadata)
	if c, ok := sh.offsets.groups[id.group][id.partition.Topic][id.partition.Partition]; ok {
		bytes -= offsetWeight(c.details.Value().metadata)
	}
	if len(sh.pending.of(id)) > 1 {
		bytes += pendingOffsetWeight(id, metadata)
	}
	return bytes
}
