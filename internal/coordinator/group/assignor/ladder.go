package assignor

import (
	"cmp"
	"slices"
	"sort"
)

// holder is a member while Uniform works on it.
type holder struct {
	member     int    // Its index among the assignor's members.
	subscribes []bool // By topic.
	shares     []share
	load       int  // The number of partitions in shares.
	content    bool // It has found no donor in this round of levelling.
}

// share is what a holder has of one topic, newest last. It is never empty.
type share struct {
	topic      int
	partitions []int32
}

func (h *holder) shareOf(topic int) int {
	return slices.IndexFunc(h.shares, func(s share) bool { return s.topic == topic })
}

func (h *holder) add(topic int, partition int32) {
	i := h.shareOf(topic)
	if i < 0 {
		i, h.shares = len(h.shares), append(h.shares, share{topic: topic})
	}
	h.shares[i].partitions = append(h.shares[i].partitions, partition)
	h.load++
}

// remove gives up the newest partition of topic, which is the least likely to
// be one that the member already consumes.
func (h *holder) remove(topic int) int32 {
	i := h.shareOf(topic)
	held := h.shares[i].partitions
	last := len(held) - 1
	if h.shares[i].partitions = held[:last]; last == 0 {
		h.shares = slices.Delete(h.shares, i, i+1)
	}
	h.load--
	return held[last]
}

// ladder keeps holders sorted by load. A load changes by one at a time, so one
// swap with the edge of the run of equal loads restores the order.
type ladder []*holder

func newLadder(holders []*holder) ladder {
	slices.SortStableFunc(holders, func(a, b *holder) int { return cmp.Compare(a.load, b.load) })
	return holders
}

// firstWith returns the lowest rung whose load is at least load.
func (l ladder) firstWith(load int) int {
	return sort.Search(len(l), func(i int) bool { return l[i].load >= load })
}

func (l ladder) give(rung, topic int, partition int32) {
	top := l.firstWith(l[rung].load+1) - 1
	l[rung], l[top] = l[top], l[rung]
	l[top].add(topic, partition)
}

func (l ladder) take(rung, topic int) int32 {
	bottom := l.firstWith(l[rung].load)
	l[rung], l[bottom] = l[bottom], l[rung]
	return l[bottom].remove(topic)
}

// donorFor finds the most loaded holder that has at least two more than taker,
// and something that taker subscribes to. It names the largest such share, so
// that each topic spreads out too.
func (l ladder) donorFor(taker *holder) (rung, topic int, found bool) {
	for rung = len(l) - 1; l[rung].load >= taker.load+2; rung-- {
		largest := 0
		for _, s := range l[rung].shares {
			if taker.subscribes[s.topic] && len(s.partitions) > largest {
				topic, largest = s.topic, len(s.partitions)
			}
		}
		if largest > 0 {
			return rung, topic, true
		}
	}
	return 0, 0, false
}
