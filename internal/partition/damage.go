package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// spareFollower withholds an answer that would make a follower drop records that
// the log's damage keeps it from fetching again. They may be the only copy left.
func spareFollower(log *logstore.Log, request ReadRequest, result ReadResult) error {
	at := result.Diverging
	emptied := at == kafka.NoEpochEnd && request.Offset > result.Bounds.Start &&
		request.Offset < min(log.Purged(), result.Bounds.HighWatermark.Offset) // See keepToOneOrigin.
	if at == kafka.NoEpochEnd && !emptied {
		return nil
	}
	for _, d := range log.Damage() {
		// The follower's last epoch may have begun in the hole, and been lost with it.
		if emptied || at.End < d.To || at.End == d.To && at.Epoch < request.LastFetchedEpoch {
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
