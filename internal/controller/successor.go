package controller

import (
	"maps"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// successor is a partition's next state. Its slices are replaced, never edited.
type successor struct {
	metadata.Partition
	minISR int
	cause  string
	lossy  bool
}

// setISR keeps track of those who leave. Below min ISR the high watermark
// stands still, so they stay complete.
func (s *successor) setISR(isr []int32) {
	former := without(slices.Concat(s.ELR, s.ISR), isr)
	s.ISR, s.ELR, s.Candidates = isr, former, without(s.Candidates, isr)
	if len(isr) >= s.minISR {
		s.distrust(former)
		s.Behind = s.Candidates
	}
	if len(s.Unfit) > 0 {
		s.distrust(damaged(&s.Partition))
	}
}

// distrust moves those of ids that are in the ELR to the candidates.
func (s *successor) distrust(ids []int32) {
	trusted := without(s.ELR, ids)
	s.ELR, s.Candidates = trusted, slices.Concat(s.Candidates, without(s.ELR, trusted))
}

func (s *successor) leadAlone(id int32, how string) {
	s.Leader = id
	s.setISR([]int32{id})
	s.cause += "; " + how
}

// change records next, if it differs from p, with the epochs that it calls for.
// Brokers know nothing of the ELR and the candidates, so those bump no epoch.
func (d *draft) change(p partition, next successor) {
	record := metadata.PartitionChange{Topic: p.topic.ID, Index: p.index}
	reassigned := !slices.Equal(next.Replicas, p.Replicas) || !slices.Equal(next.Target, p.Target)
	// By the leader epoch, a replica that is removed and added again tells the
	// orders of its former life from those of its new one.
	if next.Leader != p.Leader || reassigned && len(without(p.Replicas, next.Replicas)) > 0 {
		next.LeaderEpoch = p.LeaderEpoch + 1
	}
	if next.Leader != p.Leader || reassigned || !slices.Equal(next.ISR, p.ISR) {
		next.PartitionEpoch = p.PartitionEpoch + 1
		record.Cause, record.Time = next.cause, d.now.UTC()
	}
	if next.tidy(); next.PartitionEpoch == p.PartitionEpoch && next.agreesWith(p) {
		return
	}
	record.State = next.Partition
	record.State.History = nil
	d.add(metadata.Record{ChangePartition: &record})
	if awaitsDisk(&next.Partition) && !awaitsDisk(p.Partition) {
		d.log(zap.WarnLevel, "a partition has no leader, because only an offline replica may hold all its acknowledged records; "+
			"repair or replace that disk and restart its broker, or ask for an unclean election",
			zap.Stringer("partition", p.name()), zap.Int32s("offline", next.Offline))
	}
	if next.lossy {
		d.lossyElections++
		d.log(zap.WarnLevel, "elected a leader that is not known to hold every acknowledged record",
			zap.Stringer("partition", p.name()), zap.Int32("leader", next.Leader), zap.String("cause", next.cause))
	}
}

// tidy forgets what it knew of those that are replicas or candidates no more.
func (s *successor) tidy() {
	s.Behind, s.Offline = common(s.Candidates, s.Behind), common(s.Replicas, s.Offline)
	s.Directories = pruned(s.Directories, func(id int32, _ kafka.UUID) bool { return !slices.Contains(s.Replicas, id) })
	s.Unfit = pruned(s.Unfit, func(id int32, u metadata.Unfitness) bool { return u == 0 || !slices.Contains(s.Replicas, id) })
}

// pruned returns byBroker itself, or a copy if anything in it is unwanted.
func pruned[T any](byBroker map[int32]T, unwanted func(int32, T) bool) map[int32]T {
	for id, value := range byBroker {
		if unwanted(id, value) {
			kept := maps.Clone(byBroker)
			maps.DeleteFunc(kept, unwanted)
			return kept
		}
	}
	return byBroker
}

// agreesWith compares what no epoch covers.
func (s *successor) agreesWith(p partition) bool {
	return slices.Equal(s.ELR, p.ELR) && slices.Equal(s.Candidates, p.Candidates) && slices.Equal(s.Behind, p.Behind) &&
		slices.Equal(s.Offline, p.Offline) && maps.Equal(s.Directories, p.Directories)
}
