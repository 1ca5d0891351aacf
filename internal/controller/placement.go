package controller

import (
	"cmp"
	"slices"

	"highwater/internal/metadata"
)

// placer deals replicas and leaderships to the brokers that have fewest, so
// that they are even within a topic and across many small topics.
type placer struct {
	brokers []*load // by id
	byID    map[int32]*load
}

// load counts what a broker holds, of the topic being placed and of all.
type load struct {
	*metadata.Broker
	topic, total share
}

type share struct{ replicas, leaders int }

func newPlacer(im *metadata.Image) *placer {
	pl := &placer{byID: make(map[int32]*load)}
	for _, b := range im.Brokers() {
		pl.byID[b.ID] = &load{Broker: b}
		pl.brokers = append(pl.brokers, pl.byID[b.ID])
	}
	for p := range partitions(im) {
		pl.count(p.Replicas)
	}
	return pl
}

// count notes a partition's replicas, of which the first is to lead.
func (pl *placer) count(replicas []int32) {
	for i, id := range replicas {
		l := pl.byID[id]
		l.topic.replicas++
		l.total.replicas++
		if i == 0 {
			l.topic.leaders++
			l.total.leaders++
		}
	}
}

// place assigns one topic. There must be factor brokers, one of them active.
func (pl *placer) place(partitions, factor int) [][]int32 { return pl.extend(nil, partitions, factor) }

// extend is place for a topic that has partitions already.
func (pl *placer) extend(existing []*metadata.Partition, partitions, factor int) [][]int32 {
	for _, l := range pl.brokers {
		l.topic = share{}
	}
	for _, p := range existing {
		pl.byID[p.Replicas[0]].topic.leaders++
		for _, id := range p.Replicas {
			pl.byID[id].topic.replicas++
		}
	}
	assignment := make([][]int32, partitions)
	for i := range assignment {
		assignment[i] = leaderFirst(pl.choose(factor))
		pl.count(assignment[i])
	}
	return assignment
}

// choose picks one partition's brokers. A fenced broker is a last resort, and a
// rack is used again only when the others have been.
func (pl *placer) choose(factor int) []*load {
	var chosen []*load
	remaining := slices.Clone(pl.brokers)
	rackUses := make(map[string]int)
	for range factor {
		best := slices.MinFunc(remaining, func(a, b *load) int {
			return cmp.Or(activeFirst(a, b), rackUses[a.Rack]-rackUses[b.Rack],
				a.topic.replicas-b.topic.replicas, a.total.replicas-b.total.replicas)
		})
		if best.Rack != "" {
			rackUses[best.Rack]++
		}
		chosen = append(chosen, best)
		remaining = slices.DeleteFunc(remaining, func(l *load) bool { return l == best })
	}
	return chosen
}

func leaderFirst(chosen []*load) []int32 {
	leader := slices.MinFunc(chosen, func(a, b *load) int {
		return cmp.Or(activeFirst(a, b), a.topic.leaders-b.topic.leaders, a.total.leaders-b.total.leaders)
	})
	followers := slices.DeleteFunc(chosen, func(l *load) bool { return l == leader })
	replicas := []int32{leader.ID}
	// Followers take turns at being next in line, so that a failed broker's
	// leaderships are shared out.
	for i := range followers {
		replicas = append(replicas, followers[(i+leader.total.leaders)%len(followers)].ID)
	}
	return replicas
}

func activeFirst(a, b *load) int {
	switch {
	case a.Active() == b.Active():
		return 0
	case a.Active():
		return -1
	}
	return 1
}
