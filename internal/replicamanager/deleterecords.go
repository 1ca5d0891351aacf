package replicamanager

import (
	"context"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/purgatory"
)

// Deletion is one partition's part of DeleteRecords, and its result.
type Deletion struct {
	Partition kafka.TopicPartition
	Before    kafka.Offset // -1 for the high watermark

	Err          error
	LowWatermark kafka.Offset

	awaited *partition.Partition // nil once decided
}

// DeleteRecords raises each log's start, durably, and waits until the live
// followers have done so too.
func (m *Manager) DeleteRecords(ctx context.Context, timeout time.Duration, deletions []Deletion) {
	op := &delayedDeletion{deletions: deletions}
	var homes []string
	keys := make([]*purgatory.Key, len(deletions))
	for i := range deletions {
		d := &deletions[i]
		if d.LowWatermark, d.Err = kafka.NoOffset, m.beginDeletion(d); d.Err == nil {
			keys[i] = &d.awaited.Starts
			op.remaining++
			homes = append(homes, filepath.Dir(d.awaited.Log().Path()))
		}
	}
	if op.remaining == 0 {
		return
	}

	undecided := error(kerr.RequestTimedOut)
	if err := m.Dirs.CheckpointStarts(homes...); err != nil {
		undecided = kafka.Errorf(kerr.KafkaStorageError, "%s", err)
	} else if waiter := m.deletions.Park(op, keys, timeout); waiter != nil {
		waiter.Wait(ctx)
	}
	for i := range deletions {
		if d := &deletions[i]; d.awaited != nil {
			d.Err, d.awaited = undecided, nil
		}
	}
}

func (m *Manager) beginDeletion(d *Deletion) error {
	if kafka.IsInternalTopic(d.Partition.Topic) {
		return kafka.Errorf(kerr.InvalidTopicException, "records cannot be deleted from the internal topic %s", d.Partition.Topic)
	}
	r, err := m.replica(d.Partition, kafka.UUID{})
	if err != nil {
		return err
	}
	if d.Before, err = r.DeleteBefore(d.Before); err == nil {
		d.awaited = r.Partition
	}
	return err
}

// delayedDeletion waits for each partition's low watermark.
type delayedDeletion struct {
	deletions []Deletion
	remaining int
}

// Try implements purgatory.Operation.
func (op *delayedDeletion) Try(i int) bool {
	if d := &op.deletions[i]; d.awaited != nil {
		if d.LowWatermark, d.Err = d.awaited.LowWatermark(); d.Err != nil || d.LowWatermark >= d.Before {
			d.awaited = nil
			op.remaining--
		}
	}
	return op.remaining == 0
}
