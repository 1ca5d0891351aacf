package replicamanager

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
	"highwater/internal/record"
)

// Transaction is a producer's claim to be in a transaction.
type Transaction struct {
	ID            string
	ProducerID    int64
	ProducerEpoch int16
	// Implicit is set under the second protocol, in which a write adds its
	// partition to the transaction. Under the first it must be there already.
	Implicit bool
	// CoordinatorEpoch is the latest among the producer's markers in the partitions
	// asked about. An earlier coordinator may not know that the transaction has ended.
	CoordinatorEpoch kafka.LeaderEpoch
}

// Verifier asks a transaction's coordinator whether it includes partitions.
type Verifier interface {
	// Verify returns the coordinator's verdict on each partition.
	Verify(ctx context.Context, t Transaction, partitions []kafka.TopicPartition) []error
}

// SetVerifier must be called before any request arrives.
func (m *Manager) SetVerifier(v Verifier) { m.verifier = v }

// ProduceTransactional is Produce for a request with a transactional id. It
// blocks while the coordinator confirms partitions that are new to the
// transaction, and an append may then fail with the coordinator's error.
func (m *Manager) ProduceTransactional(ctx context.Context, params ProduceParams, id string, implicit bool, appends []Append) Pending {
	t := Transaction{ID: id, ProducerID: record.NoProducerID, Implicit: implicit}
	var asked []*Append
	var names []kafka.TopicPartition
	for i := range appends {
		a := &appends[i]
		if a.permit, a.refusal = m.requestPermit(&t, a); a.permit != nil {
			asked, names = append(asked, a), append(names, a.Partition)
		}
	}
	if len(asked) > 0 {
		for i, err := range m.verifier.Verify(ctx, t, names) {
			asked[i].refusal = err
		}
	}
	params.transactional = true
	pending := m.Produce(params, appends)
	for _, a := range asked {
		a.permit.Release()
		a.permit = nil
	}
	return pending
}

// requestPermit fills in t from the request's first transactional batch.
func (m *Manager) requestPermit(t *Transaction, a *Append) (*partition.Permit, error) {
	// Produce finds the same faults again, and reports them in the proper order.
	batch, _, malformed := record.Next(a.Records)
	r, absent := m.replica(a.Partition, a.TopicID)
	if malformed != nil || !batch.IsTransactional() || batch.ProducerID() < 0 || batch.BaseSequence() < 0 {
		return nil, nil
	} else if absent != nil {
		return nil, absent
	}
	if t.ProducerID == record.NoProducerID {
		t.ProducerID, t.ProducerEpoch = batch.ProducerID(), batch.ProducerEpoch()
	}
	if batch.ProducerID() != t.ProducerID || batch.ProducerEpoch() != t.ProducerEpoch {
		return nil, kafka.Errorf(kerr.InvalidProducerIDMapping, "the transactional batches of one request must be of one producer and epoch")
	}
	return t.requestPermit(r, batch.BaseSequence(), t.Implicit)
}

// requestPermit notes the markers that came before the permit. Later ones revoke it.
func (t *Transaction) requestPermit(r replica, sequence int32, startsAt0 bool) (*partition.Permit, error) {
	permit, err := r.RequestPermit(record.Producer{ID: t.ProducerID, Epoch: t.ProducerEpoch, Sequence: sequence}, startsAt0)
	if permit != nil {
		t.CoordinatorEpoch = max(t.CoordinatorEpoch, r.Log().CoordinatorEpoch(t.ProducerID))
	}
	return permit, err
}

// Producers describes the producers that a replica remembers.
func (m *Manager) Producers(name kafka.TopicPartition) ([]logstore.ProducerInfo, error) {
	r, err := m.replica(name, kafka.UUID{})
	if err != nil {
		return nil, err
	}
	return r.Log().Producers(), nil
}

// Verify confirms with its coordinator that t includes this partition. The
// permit is nil if t is open here already. Release it.
func (l *Leadership) Verify(ctx context.Context, t Transaction) (*partition.Permit, error) {
	permit, err := t.requestPermit(l.replica, -1, false)
	if permit == nil {
		return nil, err
	}
	if err := l.m.verifier.Verify(ctx, t, []kafka.TopicPartition{l.replica.Name()})[0]; err != nil {
		permit.Release()
		return nil, err
	}
	return permit, nil
}
