package coordinator

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

// The tests have one producer.
func (m *table) ReplayPending(_ int64, r Record) error {
	m.pending[string(r.Key)] = string(r.Value)
	return nil
}

func (m *table) ReplayMarker(marker record.Marker) {
	if marker.Commit {
		maps.Copy(m.values, m.pending)
	}
	clear(m.pending)
}

// verifier plays the transaction's coordinator.
type verifier func() error

func (v verifier) Verify(context.Context, replicamanager.Transaction, []kafka.TopicPartition) []error {
	return []error{v()}
}

// replicated runs call, and lets what it writes commit.
func (r *rig) replicated(call func() error) error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	for r.replicate(); len(result) == 0; r.replicate() {
		time.Sleep(50 * time.Millisecond)
	}
	return <-result
}

func (r *rig) pend(epoch int16, value string) error {
	claim := replicamanager.Transaction{ID: "app", ProducerID: 1, ProducerEpoch: epoch, Implicit: true}
	return r.replicated(func() error {
		return r.DoInTransaction(r.t.Context(), "key", claim, func(_ *table, s *Step, txn Transaction) error {
			return s.WritePending(txn, Record{Key: []byte("k"), Value: []byte(value)})
		})
	})
}

// mark ends a transaction as the second protocol does, under the next epoch.
func (r *rig) mark(epoch int16, commit bool) error {
	return r.WriteMarker(r.t.Context(), 0, record.Marker{ProducerID: 1, ProducerEpoch: epoch + 1, Commit: commit}, true)
}

func (r *rig) wantState(value, pending string) {
	r.t.Helper()
	var got [2]string
	r.want(r.replicated(func() error {
		return r.Do(r.t.Context(), "key", func(m *table, _ *Step) error { got = [2]string{m.values["k"], m.pending["k"]}; return nil })
	}), nil)
	if want := [2]string{value, pending}; got != want {
		r.t.Fatalf("the value and the pending one are %q, want %q", got, want)
	}
}

func TestAMarkerIsAcknowledgedOnceAppliedAndCommitted(t *testing.T) {
	onRig(t, func(t *testing.T, r *rig) {
		r.replicas.SetVerifier(verifier(func() error { return nil }))
		r.want(r.pend(0, "a"), nil)
		r.elect(1)
		r.wantState("", "a")

		marked := make(chan error, 1)
		go func() { marked <- r.mark(0, true) }()
		if synctest.Wait(); len(marked) > 0 {
			t.Fatalf("the marker got %v before it had committed", <-marked)
		}
		r.replicate()
		r.want(<-marked, nil)
		r.wantState("a", "")

		r.want(r.pend(1, "b"), nil)
		r.want(r.mark(0, true), kerr.InvalidProducerEpoch)
		r.wantState("a", "b") // The repeat has not ended the next transaction.
		r.want(r.replicated(func() error { return r.mark(1, false) }), nil)
		r.elect(1)
		r.wantState("a", "")

		r.want(r.pend(0, "zombie"), kerr.InvalidProducerEpoch)
		r.want(r.mark(0, true), kerr.InvalidProducerEpoch)
		r.elect(2)
		r.want(r.mark(2, true), kerr.NotLeaderForPartition)
		r.want(r.DoInTransaction(t.Context(), "key", replicamanager.Transaction{}, nil), kerr.NotCoordinator)
	})
}

func TestATransactionalWriteNeedsItsCoordinatorsWord(t *testing.T) {
	onRig(t, func(_ *testing.T, r *rig) {
		var answer func() error
		r.replicas.SetVerifier(verifier(func() error { return answer() }))
		for _, refusal := range []error{kerr.TransactionAbortable, kerr.InvalidProducerIDMapping, kerr.ConcurrentTransactions} {
			answer = func() error { return refusal }
			r.want(r.pend(0, "refused"), refusal)
		}
		answer = func() error { return r.mark(0, false) } // An abort overtakes the answer.
		if err := r.pend(0, "late"); err == nil {
			r.t.Fatal("a write followed its transaction's marker")
		}
		r.wantState("", "")

		free := time.Now().Add(time.Second)
		answer = func() error {
			if time.Now().Before(free) {
				return kerr.ConcurrentTransactions
			}
			return nil
		}
		r.want(r.pend(1, "patient"), nil)
		r.wantState("", "patient")
	})
}
