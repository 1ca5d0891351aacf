package rebalance

import (
	"cmp"
	"slices"
)

// market holds, for one round, the partitions that each broker could give each
// other, by size. Its lists only shrink, which keeps a round near-linear.
type market struct {
	parts  []*part
	held   [][]int // by broker, indexes into parts
	offers map[route]*offers
}

type route struct{ from, to *node }

func newMarket(l *layout) *market {
	m := &market{parts: l.bySize, held: make([][]int, len(l.nodes)), offers: map[route]*offers{}}
	for i, n := range l.nodes {
		m.held[i] = make([]int, 0, n.replicas)
	}
	for i, p := range l.bySize {
		for _, n := range p.on {
			m.held[n.index] = append(m.held[n.index], i)
		}
	}
	return m
}

func (m *market) between(from, to *node) *offers {
	o := m.offers[route{from, to}]
	if o == nil {
		o = &offers{route: route{from, to}, parts: m.parts}
		for _, i := range m.held[from.index] {
			if p := m.parts[i]; p.canMove(from, to) {
				o.list = append(o.list, sized{p.Bytes, i})
			}
		}
		m.offers[o.route] = o
	}
	return o
}

// offers lists what could take one route. Some of it may have moved since.
type offers struct {
	route
	parts []*part
	list  []sized
}

// nearest returns the partition that can still move and is closest to size, or nil.
func (o *offers) nearest(size int64) *part {
	above, _ := slices.BinarySearchFunc(o.list, size+1, func(s sized, size int64) int { return cmp.Compare(s.bytes, size) })
	below := above
	// Those between the two have been passed over, and go in one step.
	defer func() { o.list = slices.Delete(o.list, below, above) }()
	for below > 0 || above < len(o.list) {
		if above == len(o.list) || (below > 0 && size-o.list[below-1].bytes <= o.list[above].bytes-size) {
			if p := o.movable(below - 1); p != nil {
				return p
			}
			below--
		} else {
			if p := o.movable(above); p != nil {
				return p
			}
			above++
		}
	}
	return nil
}

// takeLargest withdraws the largest partition that can still move, and returns it, or nil.
func (o *offers) takeLargest() (p *part) {
	for last := len(o.list) - 1; p == nil && last >= 0; last-- {
		p, o.list = o.movable(last), o.list[:last]
	}
	return p
}

func (o *offers) movable(i int) *part {
	if p := o.parts[o.list[i].index]; p.canMove(o.from, o.to) {
		return p
	}
	return nil
}
