package partition

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// The timestamps of ListOffsets that name a place, not a time.
const (
	Latest            int64 = -1
	Earliest          int64 = -2
	GreatestTimestamp int64 = -3
	EarliestLocal     int64 = -4
)

// NotFound is the answer to an OffsetQuery that matches no record.
var NotFound = logstore.TimedOffset{Offset: kafka.NoOffset, Timestamp: kafka.NoTimestamp, Epoch: kafka.NoEpoch}

// OffsetQuery asks for the offset at a time or a named place.
type OffsetQuery struct {
	Timestamp    int64
	Isolation    logstore.Isolation
	CurrentEpoch kafka.LeaderEpoch // or NoEpoch
	LeaderOnly   bool
}

// ListOffset answers query from what its isolation level may see.
func (p *Partition) ListOffset(query OffsetQuery) (logstore.TimedOffset, error) {
	p.mu.Lock()
	err := p.admit(query.CurrentEpoch, query.LeaderOnly)
	epoch, bounds := p.state.LeaderEpoch, p.Log().Bounds()
	// Until a new leader's high watermark reaches its epoch's start, the last
	// leader may have shown consumers a later one.
	uncertain := query.Isolation != logstore.ToEnd &&
		p.leadership != nil && bounds.HighWatermark.Offset < p.leadership.epochStart
	p.mu.Unlock()
	if err != nil {
		return NotFound, err
	}

	limit := bounds.Limit(query.Isolation).Offset
	var answer logstore.TimedOffset
	var found bool
	switch {
	case query.Timestamp == Earliest, query.Timestamp == EarliestLocal:
		answer, found = untimed(bounds.Start, p.Log().EpochAt(bounds.Start)), true
	case query.Timestamp == Latest:
		answer, found = untimed(limit, epoch), !uncertain
	case query.Timestamp == GreatestTimestamp:
		answer, found, err = p.Log().GreatestTimestamp(limit)
		found = found && !uncertain
	case query.Timestamp >= 0:
		answer, found, err = p.Log().OffsetForTime(query.Timestamp, limit)
	default:
		return NotFound, nil // The other places are in tiered storage.
	}
	switch {
	case err != nil:
		return NotFound, err
	case found:
		return answer, nil
	case uncertain:
		return NotFound, kerr.OffsetNotAvailable
	}
	return NotFound, nil
}

func untimed(offset kafka.Offset, epoch kafka.LeaderEpoch) logstore.TimedOffset {
	return logstore.TimedOffset{Offset: offset, Timestamp: kafka.NoTimestamp, Epoch: epoch}
}

// EndOfEpoch returns the leader's greatest epoch at or below asked, and its end.
func (p *Partition) EndOfEpoch(current, asked kafka.LeaderEpoch) (kafka.EpochEnd, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.admit(current, true); err != nil {
		return kafka.NoEpochEnd, err
	}
	return p.Log().EndOfEpoch(asked), nil
}
