package group

import (
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// progress is how far a member has come towards its target. It owns both
// assigned and revoking, and nobody else gets those.
type progress struct {
	epoch, previousEpoch int32
	state                int8 // one of schema's Member states
	assigned             partitionSet
	revoking             partitionSet // what it has been told to give up
}

// reconciliation moves one member towards its target. The member first gives
// up what it must, and only then reaches the target's epoch, where it gets each
// new partition as soon as that is free.
type reconciliation struct {
	target      partitionSet
	targetEpoch int32
	reported    partitionSet // what the member says that it owns; nil if it did not say
	taken       func(kafka.PartitionID) bool
}

func (r reconciliation) mayOwn(partitions partitionSet) bool {
	return len(partitions) > 0 && (r.reported == nil || partitions.overlaps(r.reported))
}

// next returns what follows now, and whether that differs.
func (r reconciliation) next(now progress) (progress, bool) {
	if r.mayOwn(now.revoking) {
		return now, false
	}
	next := progress{epoch: now.epoch, previousEpoch: now.epoch, assigned: partitionSet{}}
	surplus := partitionSet{}
	for p, since := range now.assigned {
		if r.target.has(p) {
			next.assigned[p] = since
		} else {
			surplus[p] = since
		}
	}
	if r.mayOwn(surplus) {
		next.state, next.revoking = schema.MemberUnrevokedPartitions, surplus
		return next, true
	}
	next.epoch, next.state = r.targetEpoch, schema.MemberStable
	for p := range r.target {
		switch {
		case next.assigned.has(p):
		case r.taken(p) && !now.revoking.has(p):
			next.state = schema.MemberUnreleasedPartitions
		default:
			next.assigned[p] = r.targetEpoch
		}
	}
	return next, next.epoch != now.epoch || next.state != now.state || !next.assigned.same(now.assigned)
}
