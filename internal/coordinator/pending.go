package coordinator

import (
	"errors"
	"fmt"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Participant is a Machine whose records can be part of a producer's transaction.
type Participant interface {
	// ReplayPending is Replay for a record whose fate a later marker decides.
	ReplayPending(producerID int64, r Record) error
	// ReplayMarker commits or aborts the producer's pending records, if it has any.
	ReplayMarker(m record.Marker)
}

var errNoParticipant = errors.New("the coordinator of this partition takes no part in transactions")

// Transaction is an open transaction, as one step may write to it.
type Transaction struct {
	ProducerID int64
	Journal    Journal
}

// WritePending is Write for records that stay pending until txn's marker.
func (s *Step) WritePending(txn Transaction, records ...Record) error {
	participant, ok := s.driver.machine.(Participant)
	if !ok {
		return errNoParticipant
	}
	return s.write(txn.Journal, records, func(_ kafka.Offset, r Record) error {
		return participant.ReplayPending(txn.ProducerID, r)
	})
}

// ReplayBatch gives a machine that is loading the next batch of its log.
func ReplayBatch(machine Machine, batch record.Batch) (err error) {
	replay := machine.Replay
	if batch.IsTransactional() {
		participant, ok := machine.(Participant)
		if batch.IsControl() {
			// A machine that has no pending records has nothing for a marker to decide.
			if marker, isMarker := batch.Marker(); isMarker && ok {
				participant.ReplayMarker(marker)
			}
			return nil
		}
		if !ok {
			return fmt.Errorf("the batch at offset %d: %w", batch.BaseOffset(), errNoParticipant)
		}
		replay = func(_ kafka.Offset, r Record) error { return participant.ReplayPending(batch.ProducerID(), r) }
	}
	walkErr := batch.Each(func(r record.Record) bool {
		if err = replay(r.Offset, Record{Key: r.Key, Value: r.Value}); err != nil {
			err = fmt.Errorf("the record at offset %d: %w", r.Offset, err)
		}
		return err == nil
	})
	return errors.Join(err, walkErr)
}
