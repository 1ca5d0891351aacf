package producer

import (
	"maps"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Effect is what a batch did to its producer's transaction.
type Effect struct {
	Kind       EffectKind
	ProducerID int64
	// First is the offset at which the transaction began.
	First kafka.Offset
}

// EffectKind tells the effects apart.
type EffectKind int8

// A batch inside a transaction has no effect, nor has a marker outside one.
const (
	None EffectKind = iota
	Began
	Committed
	Aborted
)

// Info describes a producer.
type Info struct {
	ID    int64
	Epoch int16
	// LastSequence is -1 if only its coordinator has written in this epoch.
	LastSequence  int32
	LastTimestamp int64
	// CoordinatorEpoch is that of its last marker, or -1.
	CoordinatorEpoch int32
	// TransactionStart is NoOffset unless a transaction is open.
	TransactionStart kafka.Offset
}

// Describe returns every producer, by ascending id.
func (s *State) Describe() []Info {
	infos := make([]Info, 0, len(s.producers))
	for _, id := range slices.Sorted(maps.Keys(s.producers)) {
		h := s.producers[id]
		infos = append(infos, Info{id, h.epoch, h.lastSequence(), h.lastTimestamp, h.coordinatorEpoch, h.transactionStart})
	}
	return infos
}

// Knows reports whether anything is remembered of a producer.
func (s *State) Knows(id int64) bool { return s.producers[id] != nil }

// CoordinatorEpoch returns that of a producer's last marker, or -1.
func (s *State) CoordinatorEpoch(id int64) int32 {
	if h := s.producers[id]; h != nil {
		return h.coordinatorEpoch
	}
	return noCoordinatorEpoch
}

// InTransaction reports whether a producer has a transaction open, in that epoch.
func (s *State) InTransaction(id int64, epoch int16) bool {
	h := s.producers[id]
	return h != nil && h.inTransaction() && h.epoch == epoch
}

// OpenTransactions returns how many transactions are open.
func (s *State) OpenTransactions() int { return s.open }

// checkTransaction takes a nil h for an unknown producer.
func (s *State) checkTransaction(h *history, b record.Batch) error {
	switch open := h != nil && h.inTransaction(); {
	case open && !b.IsTransactional():
		return kafka.Errorf(kerr.InvalidTxnState,
			"producer %d wrote outside the transaction that it began at offset %d", b.ProducerID(), h.transactionStart)
	case !open && b.IsTransactional() && s.open >= MaxOpenTransactions:
		return kafka.Errorf(kerr.PolicyViolation, "the partition already has %d open transactions", s.open)
	default:
		return nil
	}
}

// CheckMarker decides whether a leader may append m. bumped says that m's epoch
// is above that of the transaction which it is meant to end.
func (s *State) CheckMarker(m record.Marker, bumped bool) error {
	switch h := s.producers[m.ProducerID]; {
	case m.ProducerID < 0:
		return kafka.Errorf(kerr.InvalidRequest, "a marker cannot have the negative producer id %d", m.ProducerID)
	case m.ProducerEpoch < 0:
		return kafka.Errorf(kerr.InvalidProducerEpoch, "a marker cannot have the negative producer epoch %d", m.ProducerEpoch)
	case h == nil:
		return nil
	case m.ProducerEpoch < h.epoch:
		return errOldEpoch(m.ProducerID, m.ProducerEpoch, h.epoch)
	// No marker could be above the greatest epoch.
	case bumped && m.ProducerEpoch == h.epoch && h.inTransaction() && h.epoch < math.MaxInt16:
		return kafka.Errorf(kerr.InvalidProducerEpoch,
			"producer %d has begun another transaction since its marker of epoch %d", m.ProducerID, m.ProducerEpoch)
	case m.CoordinatorEpoch < h.coordinatorEpoch:
		return kafka.Errorf(kerr.TransactionCoordinatorFenced,
			"producer %d has a marker from coordinator epoch %d, which is after %d", m.ProducerID, h.coordinatorEpoch, m.CoordinatorEpoch)
	default:
		return nil
	}
}

func (s *State) applyMarker(h *history, b record.Batch) Effect {
	m, ok := b.Marker()
	if !ok {
		return Effect{}
	}
	h.coordinatorEpoch = m.CoordinatorEpoch
	if !h.inTransaction() {
		return Effect{}
	}
	effect := Effect{Kind: Aborted, ProducerID: m.ProducerID, First: h.transactionStart}
	if m.Commit {
		effect.Kind = Committed
	}
	s.setTransactionStart(h, kafka.NoOffset)
	return effect
}

func (s *State) setTransactionStart(h *history, start kafka.Offset) {
	if h.inTransaction() {
		s.open--
	}
	if h.transactionStart = start; h.inTransaction() {
		s.open++
	}
}
