package controller

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// upheaval is what has happened to the brokers, as partitions see it.
type upheaval struct {
	cause string
	// restarted, if set, is the storage of a broker that has registered again.
	restarted *storage
	// before, if set, is the image from before min ISR may have changed.
	before *metadata.Image
}

// repairPartitions restores the rule that only active brokers lead or are in an
// ISR, and elects a leader wherever one is lacking and can be had.
func (d *draft) repairPartitions(u upheaval) {
	for p := range partitions(d.image) {
		minISRChanged := u.before != nil && p.formerMinISR(u.before) != p.minISR(d.image)
		if p.Leader != kafka.NoNode && !minISRChanged && len(p.Unfit) == 0 && !slices.ContainsFunc(p.ISR, d.inactive) && !u.restarts(p) {
			continue
		}
		next := successor{Partition: *p.Partition, minISR: p.minISR(d.image), cause: u.cause}
		if minISRChanged {
			// The ELR was sound only under the old value. The new epoch makes
			// the leader learn the new one before it changes the ISR again.
			next.distrust(next.ELR)
			next.Behind = next.Candidates
			next.PartitionEpoch++
		}
		d.repair(p, next, u)
	}
}

// restarts reports whether one of p's replicas is on the broker that has restarted.
func (u upheaval) restarts(p partition) bool {
	return u.restarted != nil && slices.Contains(p.Replicas, u.restarted.broker)
}

// repair records next, with only usable replicas in its ISR, and a leader if it can have one.
func (d *draft) repair(p partition, next successor, u upheaval) {
	next.setISR(slices.DeleteFunc(without(next.ISR, next.Offline), d.inactive))
	if u.restarts(p) {
		next.restartReplica(u.restarted.broker, u.restarted.fateOf(p))
	}
	next.distrust(next.Offline)
	if !slices.Contains(next.ISR, next.Leader) {
		d.elect(p, &next)
	}
	d.favourTheFit(&next)
	d.change(p, next)
}

func (d *draft) inactive(id int32) bool { return !d.image.Broker(id).Active() }

// elect chooses from the ISR, then the ELR, and then from replicas that may
// lack records. Choosing among several candidates takes a look at their logs.
func (d *draft) elect(p partition, next *successor) {
	firstActive := func(among []int32) int32 {
		for _, id := range fittestFirst(&next.Partition, p.Replicas) {
			if slices.Contains(among, id) && !d.inactive(id) && !slices.Contains(next.Offline, id) {
				return id
			}
		}
		return kafka.NoNode
	}
	if next.Leader = firstActive(next.ISR); next.Leader != kafka.NoNode {
		return
	}
	if id := firstActive(next.ELR); id != kafka.NoNode {
		next.leadAlone(id, "elected from the ELR")
		return
	}
	candidate := firstActive(next.Candidates)
	if candidate != kafka.NoNode && len(next.ELR) == 0 && len(next.Candidates) == 1 {
		if len(bystanders(d.image, &next.Partition)) > 0 {
			return // One of them may hold what it has lost.
		}
		next.leadAlone(candidate, "the only candidate resumed, and what it had not synced may be lost")
		next.lossy = true
		return
	}
	if d.allowsUncleanElection(p.topic) {
		d.electUncleanly(p, next)
	}
}

// allowsUncleanElection resolves a topic's settings once for all its partitions.
func (d *draft) allowsUncleanElection(t *metadata.Topic) bool {
	if last := &d.resolved; last.image != d.image || last.topic != t {
		*last = resolution{d.image, t, d.image.TopicConfig(t, d.settings.NodeID, d.settings.TopicDefaults).UncleanElection}
	}
	return d.resolved.uncleanElection
}

// resolution is what a topic's settings came to in one image.
type resolution struct {
	image           *metadata.Image
	topic           *metadata.Topic
	uncleanElection bool
}

// electUncleanly chooses the live replica that is likely to lack the least, if
// there is any. One that is being added may have nothing, so it comes last.
func (d *draft) electUncleanly(p partition, next *successor) {
	rank := func(ids []int32) []int32 { return fittestFirst(&next.Partition, ids) }
	for _, id := range slices.Concat(rank(common(p.Replicas, next.Candidates)), rank(p.Original), rank(p.Replicas)) {
		if !d.inactive(id) && !slices.Contains(next.Offline, id) {
			next.leadAlone(id, "unclean election, so records may be lost")
			next.ELR, next.Candidates, next.lossy = nil, nil, true
			return
		}
	}
}

// forgetCandidates drops the candidates of each partition whose leader is known
// to serve it with min ISR: from then on, they may lack committed records.
// Until then that leader may be just as dead as they were.
func (d *draft) forgetCandidates(serving func(partition) bool) {
	for p := range partitions(d.image) {
		if len(p.Candidates) > 0 && p.Leader != kafka.NoNode && len(p.ISR) >= p.minISR(d.image) && serving(p) {
			next := successor{Partition: *p.Partition}
			next.Candidates = nil
			d.change(p, next)
		}
	}
}
