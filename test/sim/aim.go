package sim

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/test/cluster"
)

// refocus now and then turns to another partition. Faults that keep to one
// reach states that scattered ones do not.
func (r *run) refocus() {
	if r.focus.Topic != "" && r.random.IntN(3) > 0 {
		return
	}
	var all []kafka.TopicPartition
	for _, name := range r.topics() {
		for i := range r.c.Image().Topic(name).Partitions {
			all = append(all, kafka.TopicPartition{Topic: name, Partition: int32(i)})
		}
	}
	if len(all) > 0 {
		r.focus = pick(r.random, all...)
	}
}

func (r *run) topics() (names []string) {
	for topic := range r.c.Image().Topics() {
		names = append(names, topic.Name)
	}
	slices.Sort(names)
	return names
}

// focused returns the state of the partition in focus, which is blank while no node knows it.
func (r *run) focused() *metadata.Partition {
	if p := r.c.Image().Partition(r.focus); p != nil {
		return p
	}
	return &metadata.Partition{Leader: kafka.NoNode}
}

func (r *run) works(n *cluster.Node) bool { return n.Running() && !n.Paused() && !n.Stopping() }

// victim chooses a node by the part that it plays, and a running one if there is any.
func (r *run) victim() *cluster.Node {
	p := r.focused()
	leader := []int32{p.Leader}
	parts := [][]int32{
		leader, leader, leader, r.activeControllers(), r.activeControllers(),
		without(p.ISR, p.Leader), without(p.Replicas, p.ISR...), p.ELR, p.Candidates, p.Adding(), r.everyone(),
	}
	if len(p.ISR) == 1 {
		parts = append(parts, p.ISR, p.ISR)
	}
	for _, part := range shuffled(r.random, parts) {
		for _, id := range shuffled(r.random, part) {
			if n := r.c.Node(id); n != nil && n.Running() {
				return n
			}
		}
	}
	return r.c.Node(pick(r.random, r.everyone()...))
}

// activeControllers returns those that believe they lead the quorum.
func (r *run) activeControllers() []int32 {
	return slices.DeleteFunc(slices.Clone(r.plan.controllers), func(id int32) bool {
		return !r.c.Node(id).Running() || !r.c.Node(id).Quorum().Active
	})
}

func (r *run) everyone() []int32 {
	return slices.Concat(r.plan.brokers, without(r.plan.controllers, r.plan.brokers...))
}

func without(ids []int32, unwanted ...int32) []int32 {
	return slices.DeleteFunc(slices.Clone(ids), func(id int32) bool { return slices.Contains(unwanted, id) })
}
