package replicamanager

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
	"highwater/internal/record"
)

const scanBytes = 1 << 20

// Leadership is the broker's own access to a partition that it leads. It is
// bound to one leader epoch, and fails with NOT_LEADER_OR_FOLLOWER or
// FENCED_LEADER_EPOCH once that has ended.
type Leadership struct {
	m       *Manager
	replica replica
	epoch   kafka.LeaderEpoch
}

// Leadership returns the access for an epoch that a RoleListener has heard of.
func (m *Manager) Leadership(name kafka.TopicPartition, epoch kafka.LeaderEpoch) (*Leadership, error) {
	r, err := m.replica(name, kafka.UUID{})
	if err != nil {
		return nil, err
	}
	return &Leadership{m: m, replica: r, epoch: epoch}, nil
}

// Append writes batch as acks=all would, without waiting for it to commit.
func (l *Leadership) Append(batch record.Batch) (logstore.Appended, error) {
	return l.AppendTransactional(batch, nil)
}

// AppendTransactional is Append for a batch that may be part of a transaction.
// It fails with INVALID_TXN_STATE if that has ended since Verify.
func (l *Leadership) AppendTransactional(batch record.Batch, permit *partition.Permit) (logstore.Appended, error) {
	rules := record.Rules{
		Topic: l.replica.Log().Config(), Now: time.Now().UnixMilli(), AllowZstd: true, ZstdPool: &l.m.zstd, Unsequenced: true,
	}
	batch, err := record.Accept(batch, rules)
	if err != nil {
		return logstore.Appended{}, err
	}
	receipt, err := l.replica.Append(l.epoch, batch, partition.AcksAll, permit)
	if err == nil {
		l.replica.topic.countProduced(batch)
	}
	return receipt.Appended, err
}

// AwaitCommit waits in the produce purgatory until all below end is committed.
func (l *Leadership) AwaitCommit(ctx context.Context, end kafka.Offset, timeout time.Duration) error {
	receipt := partition.Receipt{Appended: logstore.Appended{Last: end - 1}, Epoch: l.epoch}
	if committed, err := l.replica.Committed(receipt); committed || err != nil {
		return err
	}
	op := newDelayedProduce(make([]Append, 1))
	op.watch(0, l.replica.Partition, receipt)
	if op.park(l.m.produces, timeout) {
		op.Await(ctx)
	}
	return op.appends[0].Err
}

// Scan visits every batch up to the log's end, committed or not, and returns
// that end. A batch is valid only during its visit.
func (l *Leadership) Scan(ctx context.Context, visit func(record.Batch) error) (kafka.Offset, error) {
	var buffer []byte
	bounds, holes := l.replica.Log().Bounds(), l.replica.Log().Damage()
	if err := l.acceptHoles(holes); err != nil {
		return kafka.NoOffset, err
	}
	for next := bounds.Start; next < bounds.End.Offset; {
		if len(holes) > 0 && holes[0].From <= next {
			next, holes = max(next, holes[0].To), holes[1:]
			continue
		}
		data, err := l.read(next, &buffer)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return kafka.NoOffset, err
		}
		if len(data) == 0 {
			break
		}
		from := next
		if next, err = visitWhole(data, visit); err != nil {
			if errors.Is(err, kerr.CorruptMessage) {
				l.replica.Log().Doubt(max(from, next))
			}
			return kafka.NoOffset, err
		}
	}
	return bounds.End.Offset, nil
}

// acceptHoles lets a scan step over damage only if no other replica may be whole.
func (l *Leadership) acceptHoles(holes []logstore.Damage) error {
	if len(holes) == 0 {
		return nil
	}
	name := l.replica.Name()
	state := l.m.Images.Load().Partition(name)
	if state == nil {
		return kerr.NotLeaderForPartition
	}
	for _, id := range state.Replicas {
		if id != l.m.settings.NodeID && !state.IsDamaged(id) && !slices.Contains(state.Adding(), id) {
			return kafka.Errorf(kerr.KafkaStorageError, "%s is damaged, and broker %d may have a sound copy", holes[0].Path, id)
		}
	}
	l.m.Logger.Error("no replica is sound; loading a partition without its damaged records", zap.Stringer("partition", name))
	return nil
}

func (l *Leadership) read(from kafka.Offset, buffer *[]byte) ([]byte, error) {
	result, err := l.replica.Read(partition.ReadRequest{
		ReadRequest:  logstore.ReadRequest{Offset: from, Isolation: logstore.ToEnd, MaxBytes: scanBytes, AtLeastOne: true},
		CurrentEpoch: l.epoch, LastFetchedEpoch: kafka.NoEpoch, LeaderOnly: true,
	})
	if err != nil {
		return nil, err
	}
	defer result.Records.Release()
	if size := result.Records.Len(); size > cap(*buffer) {
		*buffer = make([]byte, size)
	}
	data := (*buffer)[:result.Records.Len()]
	return data, result.Records.ReadInto(data)
}

// visitWhole visits the whole batches of data, and returns the offset after them.
func visitWhole(data []byte, visit func(record.Batch) error) (kafka.Offset, error) {
	next := kafka.NoOffset
	for len(data) > 0 {
		batch, rest, err := record.Next(data)
		if errors.Is(err, record.ErrPartial) && next != kafka.NoOffset {
			break
		}
		if err == nil {
			err = batch.CheckCRC()
		}
		if err != nil {
			return next, kafka.Errorf(kerr.CorruptMessage, "a stored batch is damaged: %w", err)
		}
		if err := visit(batch); err != nil {
			return next, err
		}
		next, data = batch.LastOffset()+1, rest
	}
	return next, nil
}
