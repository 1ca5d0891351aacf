package coordinator

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/record"
	"highwater/internal/replicamanager"
)

const maxVerifyPause = 100 * time.Millisecond

// DoInTransaction is Do for a command that writes in a producer's transaction.
// It first has the transaction's coordinator confirm that the partition is part
// of it, and returns that one's refusal as it is. Other steps run meanwhile.
func (r *Runtime[M]) DoInTransaction(
	ctx context.Context, key string, txn replicamanager.Transaction, command func(M, *Step, Transaction) error,
) error {
	s := r.shardFor(key)
	if s == nil {
		return kerr.NotCoordinator
	}
	if err := s.admit(ctx); err != nil {
		return err
	}
	log, err := r.replicas.Leadership(s.name, s.epoch)
	if err != nil {
		return translate(err)
	}
	permit, err := r.verify(ctx, log, txn)
	if err != nil {
		return translateInTransaction(err)
	}
	defer permit.Release()

	journal := func(now time.Time, records []Record) (kafka.Offset, error) {
		producer := &record.Producer{ID: txn.ProducerID, Epoch: txn.ProducerEpoch, Sequence: -1}
		appended, err := log.AppendTransactional(s.batch(now, producer, records), permit)
		if err != nil {
			return kafka.NoOffset, translateInTransaction(err)
		}
		s.end = appended.Last + 1
		return appended.First, nil
	}
	return s.do(ctx, func(machine M, step *Step) error {
		return command(machine, step, Transaction{ProducerID: txn.ProducerID, Journal: journal})
	})
}

// verify waits for the producer's previous transaction to finish, if that is
// all that keeps the partition from being added. Some clients would abort.
func (r *Runtime[M]) verify(ctx context.Context, log *replicamanager.Leadership, txn replicamanager.Transaction) (*partition.Permit, error) {
	deadline := time.Now().Add(r.settings.CommitTimeout)
	for backoff := (peer.Backoff{Max: maxVerifyPause}); ; {
		permit, err := log.Verify(ctx, txn)
		if !txn.Implicit || !errors.Is(err, kerr.ConcurrentTransactions) || time.Now().After(deadline) || backoff.Wait(ctx) != nil {
			return permit, err
		}
	}
}

// translateInTransaction is translate, but keeps what is said of the producer
// and its transaction.
func translateInTransaction(err error) error {
	switch kafka.ErrorCode(err) {
	case kerr.InvalidProducerEpoch.Code, kerr.ProducerFenced.Code, kerr.InvalidProducerIDMapping.Code,
		kerr.InvalidTxnState.Code, kerr.TransactionAbortable.Code, kerr.ConcurrentTransactions.Code,
		kerr.CoordinatorLoadInProgress.Code, kerr.InvalidRequest.Code, kerr.InvalidRecord.Code:
		return err
	}
	return translate(err)
}

// WriteMarker implements replicamanager.MarkerSink, for machines that are
// Participants. It succeeds only once the machine has replayed the marker and
// that has committed, so the producer's next transaction sees the outcome.
func (r *Runtime[M]) WriteMarker(ctx context.Context, index int32, m record.Marker, bumped bool) error {
	s := r.shard(index)
	if s == nil {
		return kerr.NotLeaderForPartition
	}
	err := s.do(ctx, func(machine M, _ *Step) error {
		participant, ok := any(machine).(Participant)
		if !ok {
			return errNoParticipant
		}
		appended, err := s.log.AppendMarker(m, bumped)
		if err == nil {
			s.end = appended.Last + 1
			participant.ReplayMarker(m)
		}
		return err
	})
	if errors.Is(err, kerr.NotCoordinator) || errors.Is(err, kerr.CoordinatorNotAvailable) || errors.Is(err, kerr.CoordinatorLoadInProgress) {
		return kafka.Errorf(kerr.NotLeaderForPartition, "%s", err) // The sender tries again.
	}
	return err
}
