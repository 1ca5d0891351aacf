package rebalance

import "slices"

// leadership is a graph of brokers, with an edge wherever one could hand a
// partition's leadership to another. That only reorders replicas, and copies nothing.
type leadership struct {
	open  []*node
	count []int       // by broker
	edges [][][]*part // by giver and taker; some may have changed leader since
}

// evenLeaders makes the brokers' preferred leaderships as even as the replicas'
// places allow. Unless all is set, it keeps to partitions that change anyway.
func (l *layout) evenLeaders(all bool) {
	g := leadership{open: l.open}
	for _, load := range l.loads() {
		g.count = append(g.count, load.Leaders)
		g.edges = append(g.edges, make([][]*part, len(l.nodes)))
	}
	// Edges are used last first, and reordering a partition that moves anyway is free.
	for _, p := range l.bySize {
		if all && !p.changed() {
			g.link(p)
		}
	}
	for _, p := range l.bySize {
		if p.changed() {
			g.link(p)
		}
	}
	// A busiest broker that cannot shed one now never can.
	for givers := slices.Clone(l.open); len(givers) > 0; {
		busiest := slices.MaxFunc(givers, g.compare)
		if !g.shed(busiest) {
			givers = slices.DeleteFunc(givers, func(n *node) bool { return n == busiest })
		}
	}
}

func (g *leadership) compare(a, b *node) int { return g.count[a.index] - g.count[b.index] }

func (g *leadership) link(p *part) {
	from := g.edges[p.on[0].index]
	for _, n := range p.on[1:] {
		from[n.index] = append(from[n.index], p)
	}
}

// edge returns a partition that from leads and to follows, or nil.
func (g *leadership) edge(from, to *node) *part {
	for parts := &g.edges[from.index][to.index]; len(*parts) > 0; *parts = (*parts)[:len(*parts)-1] {
		if p := (*parts)[len(*parts)-1]; p.on[0] == from {
			return p
		}
	}
	return nil
}

// shed passes one leadership along the shortest chain to the idlest broker in
// reach, if that makes them more even.
func (g *leadership) shed(giver *node) bool {
	idlest, taker := slices.MinFunc(g.open, g.compare), giver
	previous := make([]*node, len(g.count))
	previous[giver.index] = giver
	for queue := []*node{giver}; len(queue) > 0 && g.compare(taker, idlest) > 0; queue = queue[1:] {
		for _, n := range g.open {
			if previous[n.index] == nil && g.edge(queue[0], n) != nil {
				previous[n.index], queue = queue[0], append(queue, n)
				if g.compare(n, taker) < 0 {
					taker = n
				}
			}
		}
	}
	if g.compare(giver, taker) < 2 {
		return false
	}
	g.count[giver.index]--
	g.count[taker.index]++
	for n := taker; n != giver; n = previous[n.index] {
		p := g.edge(previous[n.index], n)
		p.on[slices.Index(p.on, n)], p.on[0] = p.on[0], n
		g.link(p)
	}
	return true
}
