package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// checkCut refuses to tell a follower, whose last epoch is last, to cut where
// the log's damage leaves that in doubt: a hole may hide an epoch, and what the
// follower would drop may be the only copy left.
func checkCut(log *logstore.Log, last kafka.LeaderEpoch, at kafka.EpochEnd) error {
	for _, d := range log.Damage() {
		if at.End < d.To || at.End == d.To && at.Epoch < last {
			return kafka.Errorf(kerr.KafkaStorageError, "%s is damaged at offsets %d to %d, so no replica may be cut to match it", d.Path, d.From, d.To-1)
		}
	}
	return nil
}

// LastReadable returns the epoch and the end of the last batch that log can
// give to another replica.
func LastReadable(log *logstore.Log) kafka.EpochEnd {
	bounds, damage := log.Bounds(), log.Damage()
	last := kafka.EpochEnd{Epoch: log.LastBatchEpoch(), End: bounds.End.Offset}
	for i := len(damage) - 1; i >= 0 && damage[i].To >= last.End; i-- {
		last.End = min(last.End, damage[i].From)
	}
	if last.End < bounds.End.Offset {
		last.Epoch = log.EpochAt(last.End - 1)
	}
	return last
}
