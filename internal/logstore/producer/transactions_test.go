package producer

import (
	"errors"
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

func transactional(id int64, sequence int32, offset kafka.Offset) record.Batch {
	b := record.Builder{BaseOffset: offset, Producer: &record.Producer{ID: id, Sequence: sequence}, Transactional: true}
	b.Append(1000, nil, nil)
	return b.Build()
}

func TestAnOpenTransactionIsNeverEvicted(t *testing.T) {
	var s State
	s.Apply(transactional(0, 0, 0), 0)
	for id := range int64(MaxProducers) {
		s.touch(id+1, 0, kafka.Offset(id+1), 0, 0)
	}
	if !s.InTransaction(0, 0) || s.Knows(1) {
		t.Fatalf("open: %t, the next oldest is known: %t", s.InTransaction(0, 0), s.Knows(1))
	}
}

func TestOpenTransactionsHaveALimit(t *testing.T) {
	var s State
	for id := range int64(MaxOpenTransactions) {
		s.Apply(transactional(id, 0, kafka.Offset(id)), 0)
	}
	another := transactional(MaxOpenTransactions, 0, 0)
	if _, _, err := s.Check(another); !errors.Is(err, kerr.PolicyViolation) {
		t.Fatalf("one transaction too many got %v", err)
	}
	if _, _, err := s.Check(transactional(1, 1, 0)); err != nil {
		t.Fatalf("an open transaction cannot go on: %v", err)
	}
	s.Apply(record.Marker{ProducerID: 1}.Batch(0), 0)
	if _, _, err := s.Check(another); err != nil {
		t.Fatalf("a marker made no room: %v", err)
	}
}

func TestASequenceWrapsFromOneTransactionToTheNext(t *testing.T) {
	var s State
	s.Apply(transactional(1, math.MaxInt32, 0), 0)
	s.Apply(record.Marker{ProducerID: 1, Commit: true}.Batch(0), 0)
	for sequence, want := range []error{nil, kerr.OutOfOrderSequenceNumber} {
		if _, duplicate, err := s.Check(transactional(1, int32(sequence), 0)); duplicate || !errors.Is(err, want) {
			t.Errorf("sequence %d: got %t and %v, want %v", sequence, duplicate, err, want)
		}
	}
}

func TestAnEmptiedBatchBeginsNoTransaction(t *testing.T) {
	var s State
	if effect := s.Apply(transactional(1, 0, 0).Emptied(), 0); effect.Kind != None || s.OpenTransactions() != 0 {
		t.Fatalf("got %+v", effect)
	}
}
