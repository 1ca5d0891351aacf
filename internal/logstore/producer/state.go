// Package producer remembers the last batches of a log's idempotent producers,
// so that a retried batch is stored once and a missing one is noticed.
//
// A State is a function of the log's batch headers, less what has expired. It
// does no I/O and is not safe for concurrent use: its log orders the calls.
package producer

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

const (
	// Window is how many of a producer's batches are recognised when retried.
	// Clients keep no more than this in flight.
	Window = 5

	// MaxProducers bounds one log's state. Beyond it, the tenth that has been
	// silent longest expires early.
	MaxProducers = 100_000
)

// Stored says where a producer's batch is in the log.
type Stored struct {
	First, Last kafka.Offset
	Timestamp   int64

	firstSequence, lastSequence int32
}

// history is what is known of one producer: 1 to Window batches of its latest
// epoch, oldest first.
type history struct {
	epoch    int16
	count    int
	batches  [Window]Stored
	lastSeen int64 // Unix milliseconds
}

// State holds the producers of one log. The zero value has none.
type State struct {
	producers map[int64]*history
}

// Len returns the number of producers.
func (s *State) Len() int { return len(s.producers) }

// LastOffsets returns where each producer's last batch ends.
func (s *State) LastOffsets() map[int64]kafka.Offset {
	offsets := make(map[int64]kafka.Offset, len(s.producers))
	for id, h := range s.producers {
		offsets[id] = h.batches[h.count-1].Last
	}
	return offsets
}

// Check decides whether a leader may append b. If b repeats a remembered
// batch, it returns the original.
func (s *State) Check(b record.Batch) (original Stored, duplicate bool, err error) {
	h := s.producers[b.ProducerID()]
	if h == nil {
		// Its state may have expired, so any sequence can be the right one.
		return Stored{}, false, nil
	}
	if b.ProducerEpoch() < h.epoch {
		return Stored{}, false, kafka.Errorf(kerr.InvalidProducerEpoch,
			"producer %d wrote with epoch %d, but has reached epoch %d", b.ProducerID(), b.ProducerEpoch(), h.epoch)
	}
	expected := int32(0)
	if b.ProducerEpoch() == h.epoch {
		for _, stored := range h.batches[:h.count] {
			if stored.firstSequence == b.BaseSequence() && stored.lastSequence == b.LastSequence() {
				return stored, true, nil
			}
		}
		expected = addToSequence(h.batches[h.count-1].lastSequence, 1)
	}
	if b.BaseSequence() != expected {
		return Stored{}, false, kafka.Errorf(kerr.OutOfOrderSequenceNumber,
			"producer %d wrote sequence %d in epoch %d, but %d is next",
			b.ProducerID(), b.BaseSequence(), b.ProducerEpoch(), expected)
	}
	return Stored{}, false, nil
}

// Apply notes a batch that is in the log. It never refuses: the leader has
// decided. The producer's expiry counts from seen or from the batch's
// timestamp, whichever is later, so that a producer of old records is not
// forgotten while it writes.
func (s *State) Apply(b record.Batch, seen int64) {
	if b.ProducerID() < 0 || b.IsControl() {
		return
	}
	s.remember(b.ProducerID(), b.ProducerEpoch(), seen, Stored{
		First: b.BaseOffset(), Last: b.LastOffset(), Timestamp: b.MaxTimestamp(),
		firstSequence: b.BaseSequence(), lastSequence: b.LastSequence(),
	})
}

func (s *State) remember(id int64, epoch int16, seen int64, batch Stored) {
	h := s.producers[id]
	if h == nil {
		s.makeRoom()
		h = &history{}
		s.producers[id] = h
	}
	if h.epoch != epoch {
		h.epoch, h.count = epoch, 0
	}
	if h.count == Window {
		h.count = copy(h.batches[:], h.batches[1:])
	}
	h.batches[h.count] = batch
	h.count++
	h.lastSeen = max(seen, batch.Timestamp)
}

func (s *State) makeRoom() {
	if s.producers == nil {
		s.producers = map[int64]*history{}
	}
	if len(s.producers) < MaxProducers {
		return
	}
	lastOffset := func(id int64) kafka.Offset {
		h := s.producers[id]
		return h.batches[h.count-1].Last
	}
	ids := slices.SortedFunc(maps.Keys(s.producers), func(a, b int64) int {
		return cmp.Compare(lastOffset(a), lastOffset(b))
	})
	for _, id := range ids[:MaxProducers/10] {
		delete(s.producers, id)
	}
}

// Expire forgets the producers last seen at or before cutoff, in Unix
// milliseconds.
func (s *State) Expire(cutoff int64) {
	maps.DeleteFunc(s.producers, func(_ int64, h *history) bool { return h.lastSeen <= cutoff })
	if len(s.producers) == 0 {
		s.producers = nil // A map never shrinks.
	}
}

// addToSequence counts as producers do: 0 follows the greatest int32.
func addToSequence(sequence, delta int32) int32 { return (sequence + delta) & math.MaxInt32 }
