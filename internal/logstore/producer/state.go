// Package producer remembers the last batches of a log's idempotent producers,
// so that a retried batch is stored once and a missing one is noticed. It also
// knows which of them have a transaction open.
//
// A State is a function of the log's headers and markers, less what has expired. It
// does no I/O and is not safe for concurrent use: its log orders the calls.
package producer

import (
	"maps"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

const (
	// Window is how many of a producer's batches are recognised when retried.
	// Clients keep no more than this in flight.
	Window = 5

	// MaxProducers bounds one log's state. Beyond it, the tenth that has been
	// silent longest expires early, unless in a transaction. A leader stops
	// short of it.
	MaxProducers = 100_000

	// MaxOpenTransactions bounds the producers that cannot expire. A leader
	// refuses to begin more.
	MaxOpenTransactions = MaxProducers / 2

	noSequence         = -1
	noCoordinatorEpoch = -1
)

// Stored says where a producer's batch is in the log.
type Stored struct {
	First, Last kafka.Offset
	Timestamp   int64

	firstSequence, lastSequence int32
}

// history is what is known of one producer: up to Window batches of its latest
// epoch, oldest first. It has none if only its coordinator wrote in that epoch.
type history struct {
	batches  []Stored
	lastSeen int64 // Unix milliseconds
	heard    int64 // likewise, by the broker's clock; NoTimestamp if it was loaded

	lastOffset       kafka.Offset // of a batch or a marker
	lastTimestamp    int64        // likewise
	transactionStart kafka.Offset // NoOffset if none is open
	coordinatorEpoch int32
	epoch            int16
}

func (h *history) inTransaction() bool { return h.transactionStart != kafka.NoOffset }

func (h *history) lastSequence() int32 {
	if len(h.batches) == 0 {
		return noSequence
	}
	return h.batches[len(h.batches)-1].lastSequence
}

func (h *history) remember(batch Stored) {
	switch n := len(h.batches); {
	case n == Window:
		h.batches = h.batches[:copy(h.batches, h.batches[1:])]
	case n > 0 && n == cap(h.batches): // Many producers write only once, and need no window.
		h.batches = append(make([]Stored, 0, Window), h.batches...)
	}
	h.batches = append(h.batches, batch)
}

// State holds the producers of one log. The zero value has none.
type State struct {
	producers map[int64]*history
	open      int // how many are in a transaction
}

// Len returns the number of producers.
func (s *State) Len() int { return len(s.producers) }

// LastOffsets returns where the batches end that tell each producer's epoch and
// sequence: its last one or, if it wrote none in that epoch, its coordinator's.
func (s *State) LastOffsets() map[kafka.Offset]bool {
	offsets := make(map[kafka.Offset]bool, len(s.producers))
	for _, h := range s.producers {
		last := h.lastOffset
		if len(h.batches) > 0 {
			last = h.batches[len(h.batches)-1].Last
		}
		offsets[last] = true
	}
	return offsets
}

// Check decides whether a leader may append b, which is no marker. If b repeats
// a remembered batch, it returns the original.
func (s *State) Check(b record.Batch) (original Stored, duplicate bool, err error) {
	h := s.producers[b.ProducerID()]
	switch {
	case h == nil:
		// Its state may have expired, so any sequence can be the right one.
	case b.ProducerEpoch() < h.epoch:
		return Stored{}, false, errOldEpoch(b.ProducerID(), b.ProducerEpoch(), h.epoch)
	case hasSequence(b):
		if original, duplicate, err = h.checkSequence(b); duplicate || err != nil {
			return original, duplicate, err
		}
	}
	return Stored{}, false, s.checkTransaction(h, b)
}

// hasSequence is false for what a coordinator writes in a producer's name.
func hasSequence(b record.Batch) bool { return !b.IsTransactional() || b.BaseSequence() != noSequence }

func errOldEpoch(id int64, epoch, reached int16) error {
	return kafka.Errorf(kerr.InvalidProducerEpoch, "producer %d wrote with epoch %d, but has reached epoch %d", id, epoch, reached)
}

// checkSequence wants each epoch to start at 0, even one that a marker began.
func (h *history) checkSequence(b record.Batch) (original Stored, duplicate bool, err error) {
	expected := int32(0)
	if b.ProducerEpoch() == h.epoch {
		for _, stored := range h.batches {
			if stored.firstSequence == b.BaseSequence() && stored.lastSequence == b.LastSequence() {
				return stored, true, nil
			}
		}
		expected = addToSequence(h.lastSequence(), 1)
	}
	if b.BaseSequence() != expected {
		return Stored{}, false, kafka.Errorf(kerr.OutOfOrderSequenceNumber,
			"producer %d wrote sequence %d in epoch %d, but %d is next",
			b.ProducerID(), b.BaseSequence(), b.ProducerEpoch(), expected)
	}
	return Stored{}, false, nil
}

// Apply notes a batch that is in the log: its header, or the whole of a control
// batch. It never refuses: the leader has decided. The producer's expiry counts
// from seen or from the batch's timestamp, whichever is later, so that a
// producer of old records is not forgotten while it writes.
func (s *State) Apply(b record.Batch, seen int64) Effect {
	if b.ProducerID() < 0 {
		return Effect{}
	}
	h := s.touch(b.ProducerID(), b.ProducerEpoch(), b.LastOffset(), b.MaxTimestamp(), seen)
	if b.IsControl() {
		return s.applyMarker(h, b)
	}
	if hasSequence(b) {
		h.remember(Stored{
			First: b.BaseOffset(), Last: b.LastOffset(), Timestamp: b.MaxTimestamp(),
			firstSequence: b.BaseSequence(), lastSequence: b.LastSequence(),
		})
	}
	// A batch that compaction has emptied may have outlived its marker.
	if !b.IsTransactional() || b.Count() == 0 || h.inTransaction() {
		return Effect{}
	}
	s.setTransactionStart(h, b.BaseOffset())
	return Effect{Kind: Began, ProducerID: b.ProducerID(), First: b.BaseOffset()}
}

// touch returns the history of a producer that has written, in that epoch.
func (s *State) touch(id int64, epoch int16, offset kafka.Offset, timestamp, seen int64) *history {
	h := s.producers[id]
	if h == nil {
		s.makeRoom()
		h = &history{coordinatorEpoch: noCoordinatorEpoch, transactionStart: kafka.NoOffset}
		s.producers[id] = h
	}
	if h.epoch != epoch {
		h.epoch, h.batches = epoch, h.batches[:0]
	}
	h.lastOffset, h.lastTimestamp, h.lastSeen, h.heard = offset, timestamp, max(seen, timestamp), seen
	return h
}

func (s *State) makeRoom() {
	if s.producers == nil {
		s.producers = map[int64]*history{}
	}
	if len(s.producers) >= MaxProducers {
		s.forgetOldest(MaxProducers/10, func(*history) bool { return true })
	}
}

// Expire forgets the producers last seen at or before cutoff, in Unix
// milliseconds, unless they are in a transaction.
func (s *State) Expire(cutoff int64) {
	maps.DeleteFunc(s.producers, func(_ int64, h *history) bool { return h.lastSeen <= cutoff && !h.inTransaction() })
	if len(s.producers) == 0 {
		s.producers = nil // A map never shrinks.
	}
}

// addToSequence counts as producers do: 0 follows the greatest int32.
func addToSequence(sequence, delta int32) int32 { return (sequence + delta) & math.MaxInt32 }
