package assignor

import (
	"cmp"
	"maps"
	"slices"

	"highwater/internal/kafka"
)

// Uniform evens out the members' loads, and otherwise leaves partitions where
// they are. In its result no member holds a partition that another subscriber,
// with at least two fewer, could take. When all subscribe alike, loads differ
// by at most one, and no balanced result moves fewer partitions.
func Uniform(members []Member, partitions map[kafka.UUID]int32) []Assignment {
	topics, holders := keepCurrent(members, partitions)
	loads := newLadder(holders)
	placeUnowned(topics, loads)
	for level(loads) {
		// A member that found no donor may find one after others have traded.
	}

	assignments := make([]Assignment, len(members))
	for _, h := range loads {
		assignment := make(Assignment, len(h.shares))
		for _, s := range h.shares {
			slices.Sort(s.partitions)
			assignment[topics[s.topic].id] = s.partitions
		}
		assignments[h.member] = assignment
	}
	return assignments
}

// topic is known to holders and shares by its index among the sorted topics.
type topic struct {
	id          kafka.UUID
	index       int
	subscribers int
	kept        []bool // By partition: whether its previous owner still has it.
}

// keepCurrent gives each member what it had and may still have.
func keepCurrent(members []Member, partitions map[kafka.UUID]int32) ([]topic, []*holder) {
	ids := slices.SortedFunc(maps.Keys(partitions), kafka.UUID.Compare)
	topics := make([]topic, len(ids))
	byID := make(map[kafka.UUID]*topic, len(ids))
	for i, id := range ids {
		topics[i] = topic{id: id, index: i, kept: make([]bool, partitions[id])}
		byID[id] = &topics[i]
	}

	holders := make([]*holder, 0, len(members))
	for _, i := range ranked(members) {
		h := &holder{member: i, subscribes: make([]bool, len(topics))}
		for _, id := range members[i].Topics {
			t, known := byID[id]
			if !known {
				continue
			}
			h.subscribes[t.index] = true
			t.subscribers++
			for _, p := range members[i].Current[id] {
				if p >= 0 && int(p) < len(t.kept) && !t.kept[p] {
					t.kept[p] = true
					h.add(t.index, p)
				}
			}
		}
		holders = append(holders, h)
	}
	return topics, holders
}

// placeUnowned gives each partition without an owner to its least loaded
// subscriber. Topics that leave the least choice go first.
func placeUnowned(topics []topic, loads ladder) {
	byChoice := slices.Clone(topics)
	slices.SortStableFunc(byChoice, func(a, b topic) int { return cmp.Compare(a.subscribers, b.subscribers) })
	for _, t := range byChoice {
		if t.subscribers == 0 {
			continue
		}
		for p, kept := range t.kept {
			if !kept {
				rung := slices.IndexFunc(loads, func(h *holder) bool { return h.subscribes[t.index] })
				loads.give(rung, t.index, int32(p))
			}
		}
	}
}

// level moves partitions from the most to the least loaded members, until each
// has once found no donor. It reports whether any moved. Every move lowers the
// sum of the squared loads, so repeating it comes to an end.
func level(loads ladder) (moved bool) {
	for _, h := range loads {
		h.content = false
	}
	for {
		taker := slices.IndexFunc(loads, func(h *holder) bool { return !h.content })
		if taker < 0 {
			return moved
		}
		donor, topic, found := loads.donorFor(loads[taker])
		if !found {
			loads[taker].content = true
			continue
		}
		// The donor stays above the taker, whose rung is therefore still right.
		loads.give(taker, topic, loads.take(donor, topic))
		moved = true
	}
}
