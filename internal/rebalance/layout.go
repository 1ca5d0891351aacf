package rebalance

import (
	"cmp"
	"fmt"
	"slices"

	"highwater/internal/words"
)

// layout is the planner's working copy of a cluster.
type layout struct {
	nodes  []*node
	open   []*node // those that may gain replicas
	parts  []*part // in the cluster's order
	bySize []*part // those that may move, smallest first
}

type node struct {
	Broker
	index    int
	rack     int // the index of the first broker in it
	draining bool
	replicas int
	bytes    int64
}

func (n *node) isOpen() bool { return !n.Down && !n.draining }

type part struct {
	Partition
	on []*node
}

// sized stands for an element of some list, where sorting or searching needs only its size.
type sized struct {
	bytes int64
	index int
}

func newLayout(c Cluster, goal Goal) *layout {
	l := &layout{parts: make([]*part, len(c.Partitions))}
	byID := map[int32]*node{}
	for i, b := range c.Brokers {
		n := &node{Broker: b, index: i, draining: goal.Drain != nil && *goal.Drain == b.ID}
		n.rack = slices.IndexFunc(c.Brokers, func(other Broker) bool { return other.Rack == b.Rack })
		l.nodes, byID[b.ID] = append(l.nodes, n), n
		if n.isOpen() {
			l.open = append(l.open, n)
		}
	}
	order := make([]sized, len(c.Partitions))
	for i, p := range c.Partitions {
		order[i] = sized{p.Bytes, i}
	}
	slices.SortFunc(order, func(a, b sized) int { return cmp.Compare(a.bytes, b.bytes) })
	// Every pass goes by size, so the parts lie in memory in that order.
	parts := make([]part, len(order))
	for i, at := range order {
		p := &parts[i]
		p.Partition, l.parts[at.index] = c.Partitions[at.index], p
		p.on = make([]*node, 0, max(len(p.Replicas), goal.Factor))
		for _, id := range p.Replicas {
			p.add(byID[id])
		}
		if !p.Leaderless {
			l.bySize = append(l.bySize, p)
		}
	}
	return l
}

func (l *layout) loads() []Load {
	loads := make([]Load, len(l.nodes))
	for i, n := range l.nodes {
		loads[i] = Load{Replicas: n.replicas, Bytes: n.bytes}
	}
	for _, p := range l.parts {
		loads[p.on[0].index].Leaders++
	}
	return loads
}

// place makes the changes that are not a matter of balance: it empties the
// drained broker and adds replicas. The largest partitions choose first.
func (l *layout) place(factor int) error {
	isDraining := func(n *node) bool { return n.draining }
	for _, p := range l.parts {
		if p.Leaderless && slices.ContainsFunc(p.on, isDraining) {
			return fmt.Errorf("%s has no leader to copy it from; bring back one of its brokers (%s) first", p.Name, words.IDs(p.Replicas))
		}
	}
	for _, p := range slices.Backward(l.bySize) {
		if i := slices.IndexFunc(p.on, isDraining); i >= 0 {
			to := l.bestHome(p, p.on[i])
			if to == nil {
				return fmt.Errorf("draining broker %d would leave too few brokers: %s has a replication factor of %d, and no other broker that is up can take a replica; start another broker first",
					p.on[i].ID, p.Name, len(p.on))
			}
			p.move(p.on[i], to)
		}
		for len(p.on) < factor {
			p.add(l.bestHome(p, nil))
		}
	}
	return nil
}

// bestHome returns the lightest broker among the racks that have least of p,
// not counting the replica that is leaving. It is nil if all have p already.
func (l *layout) bestHome(p *part, leaving *node) (best *node) {
	var fewest int
	for _, n := range l.open {
		if slices.Contains(p.on, n) {
			continue
		}
		neighbours := p.inRack(n.rack, leaving)
		if best == nil || cmp.Or(cmp.Compare(neighbours, fewest), byReplicas(n, best)) < 0 {
			best, fewest = n, neighbours
		}
	}
	return best
}

func byReplicas(a, b *node) int {
	return cmp.Or(cmp.Compare(a.replicas, b.replicas), byBytes(a, b))
}

func byBytes(a, b *node) int {
	return cmp.Or(cmp.Compare(a.bytes, b.bytes), cmp.Compare(a.index, b.index))
}

func (p *part) inRack(rack int, except *node) (count int) {
	for _, n := range p.on {
		if n.rack == rack && n != except {
			count++
		}
	}
	return count
}

// canMove reports whether a move is possible, and no worse for the racks.
func (p *part) canMove(from, to *node) bool {
	return slices.Contains(p.on, from) && !slices.Contains(p.on, to) && p.inRack(to.rack, from) <= p.inRack(from.rack, from)
}

func (p *part) add(n *node) {
	p.on = append(p.on, n)
	n.replicas++
	n.bytes += p.Bytes
}

func (p *part) move(from, to *node) {
	p.on[slices.Index(p.on, from)] = to
	from.replicas--
	from.bytes -= p.Bytes
	to.replicas++
	to.bytes += p.Bytes
}

func (p *part) changed() bool {
	return !slices.EqualFunc(p.on, p.Replicas, func(n *node, id int32) bool { return n.ID == id })
}
