package producer

import (
	"cmp"
	"maps"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// IsNewcomer reports whether b is a client's batch that would add a producer.
func (s *State) IsNewcomer(b record.Batch) bool {
	return b.ProducerID() > record.NoProducerID && hasSequence(b) && !s.Knows(b.ProducerID())
}

// Shed forgets the producers that have been silent for that many milliseconds,
// longest first, until keep are left. It goes by the broker's clock alone, since
// a batch's timestamp is the client's to choose: for a producer that was loaded
// from disk, the silence counts from the first call.
func (s *State) Shed(now, silence int64, keep int) {
	if len(s.producers) <= keep {
		return
	}
	s.forgetOldest(len(s.producers)-keep, func(h *history) bool {
		if h.heard == kafka.NoTimestamp {
			h.heard = now
		}
		return now-h.heard >= silence
	})
}

// forgetOldest forgets at most n of the eligible producers, in the order of their
// last writes. It spares those in a transaction.
func (s *State) forgetOldest(n int, eligible func(*history) bool) {
	type candidate struct {
		id   int64
		last kafka.Offset
	}
	var candidates []candidate
	for id, h := range s.producers {
		if eligible(h) && !h.inTransaction() {
			candidates = append(candidates, candidate{id, h.lastOffset})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.last, b.last) })
	candidates = candidates[:min(len(candidates), n)]
	for _, c := range candidates {
		delete(s.producers, c.id)
	}
	if len(candidates) > len(s.producers) { // A map never shrinks.
		s.producers = maps.Collect(maps.All(s.producers))
	}
}
