package rebalance

import (
	"slices"
)

const (
	// Two brokers' bytes are even enough within a tenth of the greater, or within minGap.
	gapDivisor = 10
	minGap     = 1 << 20
	// maxCopyRatio is how many bytes may be copied to narrow a gap by one.
	maxCopyRatio = 4
)

// even moves replicas until no step helps. It ends, since each step improves
// the racks, the counts or the bytes, and harms none that comes before. Its last
// round depends only on where replicas are, which is why a second plan is empty.
func (l *layout) even() {
	l.spreadOverRacks()
	for moved := true; moved; {
		moved = l.round(byReplicas, (*market).shiftReplica) || l.round(byBytes, (*market).shiftBytes)
	}
}

// spreadOverRacks leaves no replica that could go to a rack with fewer of its partition.
func (l *layout) spreadOverRacks() {
	for _, p := range slices.Backward(l.bySize) {
		for {
			var from, to *node
			for _, n := range p.on {
				crowd := p.inRack(n.rack, n)
				if crowd == 0 || !n.isOpen() || (from != nil && byReplicas(n, from) < 0) {
					continue
				}
				if home := l.bestHome(p, n); home != nil && p.inRack(home.rack, n) < crowd {
					from, to = n, home
				}
			}
			if from == nil {
				break
			}
			p.move(from, to)
		}
	}
}

// round takes steps, each from the heaviest broker that can to the lightest,
// and reports whether there were any.
func (l *layout) round(weight func(a, b *node) int, step func(m *market, from, to *node) bool) (moved bool) {
	m := newMarket(l)
	ranked := slices.Clone(l.open)
	stepOnce := func() bool {
		slices.SortFunc(ranked, weight)
		for i, from := range slices.Backward(ranked) {
			for _, to := range ranked[:i] {
				if step(m, from, to) {
					return true
				}
			}
		}
		return false
	}
	for stepOnce() {
		moved = true
	}
	return moved
}

// shiftReplica narrows a gap in replicas, with one whose size suits the gap in bytes.
func (m *market) shiftReplica(from, to *node) bool {
	gap := from.replicas - to.replicas
	if gap < 2 {
		return false
	}
	p := m.between(from, to).nearest((from.bytes - to.bytes) / int64(gap))
	if p != nil {
		p.move(from, to)
	}
	return p != nil
}

// shiftBytes narrows a gap in bytes: by one move if the counts stay as even,
// and else by swapping a large replica for a small one.
func (m *market) shiftBytes(from, to *node) bool {
	gap := from.bytes - to.bytes
	if gap <= max(from.bytes/gapDivisor, minGap) {
		return false
	}
	worthwhile := func(there, back int64) bool {
		shifted := there - back
		narrowed := 2 * min(shifted, gap-shifted)
		return narrowed > 0 && narrowed*maxCopyRatio >= there+back
	}
	out := m.between(from, to)
	if from.replicas > to.replicas {
		if p := out.nearest(gap / 2); p != nil && worthwhile(p.Bytes, 0) {
			p.move(from, to)
			return true
		}
	}
	for large := out.takeLargest(); large != nil; large = out.takeLargest() {
		if small := m.between(to, from).nearest(large.Bytes - gap/2); small != nil && worthwhile(large.Bytes, small.Bytes) {
			large.move(from, to)
			small.move(to, from)
			return true
		}
	}
	return false
}
