package controller

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

// hearFitness commits what a heartbeat says of its broker's replicas. It comes
// before the heartbeat counts, so that a broker that starts with damage is
// never unfenced, and so never elected, as if it had none.
func (t *tenure) hearFitness(ctx context.Context, req *kmsg.BrokerHeartbeatRequest) error {
	reports, err := peer.FitnessReports(req)
	if err != nil {
		return kafka.Errorf(kerr.InvalidRequest, "%w", err)
	}
	if len(reports) == 0 {
		return nil
	}
	return t.commit(ctx, func(d *draft) { d.noteFitness(req.BrokerID, req.BrokerEpoch, reports) })
}

func (d *draft) noteFitness(id int32, epoch int64, reports []peer.FitnessReport) {
	if _, err := registered(d.image, id, epoch); err != nil {
		return
	}
	seen := make(map[kafka.PartitionID]bool)
	for _, report := range reports {
		topic := d.image.TopicByID(report.Topic)
		p := partition{topic.Partition(report.Partition), topic, report.Partition}
		if p.Partition != nil && slices.Contains(p.Replicas, id) && !seen[p.id()] {
			seen[p.id()] = true
			d.setUnfitness(p, id, metadata.Unfitness(report.Unfitness)&metadata.AnyUnfitness)
		}
	}
}

func (d *draft) setUnfitness(p partition, id int32, unfitness metadata.Unfitness) {
	if p.Unfit[id] == unfitness {
		return
	}
	next := successor{Partition: *p.Partition, minISR: p.minISR(d.image), cause: fmt.Sprintf("the replica on node %d %v", id, unfitness)}
	next.Unfit = map[int32]metadata.Unfitness{}
	maps.Copy(next.Unfit, p.Unfit)
	next.Unfit[id] = unfitness
	next.PartitionEpoch++
	// A replica under repair fetches for its new copy, and the leader must never
	// credit that progress to the old one. So whatever ends a repair's right to
	// fetch also ends the leader epoch.
	if len(without(mayRebuild(p.Partition), mayRebuild(&next.Partition))) > 0 {
		next.LeaderEpoch++
	}
	d.repair(p, next, upheaval{})
}

// fittestFirst orders ids by their fitness, and otherwise keeps their order.
func fittestFirst(p *metadata.Partition, ids []int32) []int32 {
	if len(p.Unfit) == 0 {
		return ids
	}
	return slices.SortedStableFunc(slices.Values(ids), func(a, b int32) int { return cmp.Compare(p.Unfit[a], p.Unfit[b]) })
}

// damaged returns those of p's replicas that are.
func damaged(p *metadata.Partition) []int32 {
	return slices.DeleteFunc(slices.Clone(p.Replicas), func(id int32) bool { return !p.IsDamaged(id) })
}

// mayRebuild returns the damaged replicas that have a sound leader to copy.
func mayRebuild(p *metadata.Partition) []int32 {
	if p.Leader == kafka.NoNode || p.IsDamaged(p.Leader) {
		return nil
	}
	return damaged(p)
}

// favourTheFit hands the leadership to a fitter replica that holds every
// committed record, and takes those that are less fit than the leader out of the ISR.
func (d *draft) favourTheFit(next *successor) {
	if len(next.Unfit) == 0 || next.Leader == kafka.NoNode {
		return
	}
	heirs := next.ISR
	if next.Unfit[next.Leader]&metadata.DiskHung != 0 {
		// Nobody can catch up with such a leader. Any other is left to hand over
		// its uncommitted records too.
		heirs = slices.Concat(heirs, slices.DeleteFunc(slices.Clone(next.ELR), d.inactive))
	}
	former := next.Leader
	if heir := fittestFirst(&next.Partition, common(next.Replicas, heirs))[0]; next.Unfit[heir] < next.Unfit[former] {
		next.cause = fmt.Sprintf("the replica on node %d %v", former, next.Unfit[former])
		if next.Leader = heir; !slices.Contains(next.ISR, heir) {
			next.leadAlone(heir, "elected from the ELR")
		}
	}
	if slices.ContainsFunc(next.ISR, next.Bars) {
		next.setISR(slices.DeleteFunc(slices.Clone(next.ISR), next.Bars))
	}
}

// abandonsSoundCopy reports whether keeping only these replicas would delete an
// undamaged one while none that stays in sync is.
func (s *successor) abandonsSoundCopy(kept []int32) bool {
	sound := without(s.Replicas, damaged(&s.Partition))
	return len(common(common(sound, kept), s.ISR)) == 0 && len(without(sound, kept)) > 0
}
