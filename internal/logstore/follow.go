package logstore

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// AppendAsFollower writes fetched batches as they are, and returns how many
// bytes it took. It stops at a partial batch, or before one newer than
// maxEpoch. Gaps and batches of any size are fine; a batch that is corrupt or
// out of order is an error, and then nothing is written.
//
// If the log is empty and the first batch contradicts what lies below its
// start, it restarts without that.
func (l *Log) AppendAsFollower(data []byte, maxEpoch kafka.LeaderEpoch) (bytes int, err error) {
	data, err = soundBatches(data, maxEpoch)
	if err != nil {
		return 0, err
	}
	if len(data) == 0 {
		return 0, l.Err()
	}
	first := record.Batch(data)
	if err := l.restartFor(first); err != nil {
		return 0, err
	}

	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	end, lastEpoch, err := l.tail()
	if err != nil {
		return 0, err
	}
	if err := checkOrder(first, end, lastEpoch); err != nil {
		return 0, err
	}
	if err := l.store(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// restartFor resets an empty log that starts inside first, or whose deleted
// records have a later epoch, as they can after an unclean election.
func (l *Log) restartFor(first record.Batch) error {
	b := l.Bounds()
	if b.Start < b.End.Offset || first.LastOffset() < b.Start {
		return nil
	}
	if first.BaseOffset() < b.Start || first.LeaderEpoch() < l.LastBatchEpoch() {
		return l.ResetTo(min(first.BaseOffset(), b.Start))
	}
	return nil
}

// soundBatches returns the prefix of data that AppendAsFollower takes.
func soundBatches(data []byte, maxEpoch kafka.LeaderEpoch) ([]byte, error) {
	next, epoch := kafka.Offset(0), kafka.NoEpoch
	rest := data
	for len(rest) > 0 {
		b, after, err := record.Next(rest)
		if errors.Is(err, record.ErrPartial) || err == nil && b.LeaderEpoch() > maxEpoch {
			break
		}
		if err == nil {
			err = b.CheckCRC()
		}
		if err == nil {
			err = checkOrder(b, next, epoch)
		}
		if err != nil {
			return nil, kafka.Errorf(kerr.CorruptMessage, "fetched batch at byte %d: %w", len(data)-len(rest), err)
		}
		next, epoch, rest = b.LastOffset()+1, b.LeaderEpoch(), after
	}
	return data[:len(data)-len(rest)], nil
}

func checkOrder(b record.Batch, next kafka.Offset, epoch kafka.LeaderEpoch) error {
	if b.BaseOffset() < next || b.LastOffset() < b.BaseOffset() || b.LastOffset() == endOfTime {
		return kafka.Errorf(kerr.CorruptMessage, "a batch has offset %d where %d is next", b.BaseOffset(), next)
	}
	if b.LeaderEpoch() < epoch {
		return kafka.Errorf(kerr.CorruptMessage, "a batch of epoch %d follows one of epoch %d", b.LeaderEpoch(), epoch)
	}
	return nil
}
