package controller

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// reassign sets p on its way to target, in place of any earlier target. The
// original replicas stay until it gets there, so that it can always turn back.
func (d *draft) reassign(p partition, target []int32, mayChangeFactor bool) error {
	original := p.Replicas
	if p.Reassigning() {
		original = p.Original
	}
	if fault := d.faultInReplicas(target); fault != "" {
		return kafka.Errorf(kerr.InvalidReplicaAssignment, "the target %s", fault)
	}
	if !mayChangeFactor && len(target) != len(original) {
		return kafka.Errorf(kerr.InvalidReplicationFactor, "the replication factor would change from %d to %d, which the request forbids", len(original), len(target))
	}

	// What an earlier target added goes at once, unless the partition relies on it.
	abandoned := without(p.Adding(), p.holders())
	next := successor{Partition: *p.Partition, cause: fmt.Sprintf("a reassignment to %v began", target)}
	next.Original, next.Target = original, target
	d.setReplicas(p, &next, slices.Concat(target, without(p.Replicas, slices.Concat(target, abandoned))))
	onlyReordered := len(next.Adding()) == 0 && len(next.Removing()) == 0
	if onlyReordered || d.hasArrived(p, &next) {
		d.settle(p, &next, target, fmt.Sprintf("it was reassigned to %v", target))
	}
	d.change(p, next)
	d.log(zap.DebugLevel, "reassigning a partition", zap.Stringer("partition", p.name()), zap.Int32s("from", original), zap.Int32s("to", target))
	return nil
}

// cancelReassignment returns p to its original replicas, unless those would
// hold its committed records less safely than min ISR promises.
func (d *draft) cancelReassignment(p partition) error {
	if !p.Reassigning() {
		return kerr.NoReassignmentInProgress
	}
	if needed := common(p.Adding(), p.holders()); len(needed) > 0 &&
		(!d.enoughInSync(p, p.Original) || (&successor{Partition: *p.Partition}).abandonsSoundCopy(p.Original)) {
		return kafka.Errorf(kerr.InvalidReplicaAssignment,
			"cancelling would delete the records on brokers %v while too few of the original replicas are in sync; "+
				"reassign the partition to %v instead, which waits for them", needed, p.Original)
	}
	next := successor{Partition: *p.Partition}
	d.settle(p, &next, p.Original, "its reassignment was cancelled")
	d.change(p, next)
	d.log(zap.DebugLevel, "cancelled a reassignment", zap.Stringer("partition", p.name()), zap.Int32s("replicas", p.Original))
	return nil
}

// finishReassignments drops the old replicas of each partition that no longer needs them.
func (d *draft) finishReassignments() {
	for p := range partitions(d.image) {
		if !p.Reassigning() {
			continue
		}
		if next := (successor{Partition: *p.Partition}); d.hasArrived(p, &next) {
			d.settle(p, &next, p.Target, fmt.Sprintf("it was reassigned to %v", p.Target))
			d.change(p, next)
			d.log(zap.InfoLevel, "finished a reassignment", zap.Stringer("partition", p.name()), zap.Int32s("replicas", p.Target))
		}
	}
}

// hasArrived reports whether next's target can stand alone. A candidate is not
// removed: until the leader is seen serving, its log may be the best one left.
func (d *draft) hasArrived(p partition, next *successor) bool {
	behind := without(next.Target, next.ISR)
	return len(without(behind, next.Original)) == 0 && d.enoughInSync(p, next.Target) &&
		len(without(next.Candidates, next.Target)) == 0 && !next.abandonsSoundCopy(next.Target)
}

// enoughInSync reports whether p would have min ISR with only these replicas.
func (d *draft) enoughInSync(p partition, replicas []int32) bool {
	return len(common(replicas, p.ISR)) >= min(d.image.MinISR(p.topic), len(replicas))
}

// settle ends a reassignment on replicas, which include an ISR member if the
// leader is not among them.
func (d *draft) settle(p partition, next *successor, replicas []int32, cause string) {
	next.Original, next.Target, next.cause = nil, nil, cause
	d.setReplicas(p, next, replicas)
	if next.Leader != kafka.NoNode && !slices.Contains(replicas, next.Leader) {
		next.Leader = common(replicas, next.ISR)[0]
	}
}

// setReplicas may change min ISR, which is capped at their number. The ELR
// survives that unless the ISR now suffices: a leader learns of replicas and
// ISR together, so below min ISR its high watermark stands still throughout.
func (d *draft) setReplicas(p partition, next *successor, replicas []int32) {
	next.Replicas, next.minISR = replicas, min(d.image.MinISR(p.topic), len(replicas))
	next.ISR, next.ELR, next.Candidates = common(next.ISR, replicas), common(next.ELR, replicas), common(next.Candidates, replicas)
	next.setISR(next.ISR)
}

// holders returns the replicas that hold every committed record, or may.
func (p partition) holders() []int32 { return slices.Concat(p.ISR, p.ELR, p.Candidates) }
