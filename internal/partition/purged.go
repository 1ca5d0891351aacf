package partition

import (
	"fmt"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// A leader keeps tombstones and markers until every assigned replica has synced
// them. That does not help a replica that was not assigned when they went, or
// that has since lost its log. Below the leader's purged offset, such a replica
// must take every record from one log, or it could hold a record from one and
// never get what ends it from another.

var errStartedAfresh = fmt.Errorf("the log was emptied, to be copied afresh: %w", ErrStaleReply)

// origin names a log in one state of compaction.
type origin struct {
	epoch  kafka.LeaderEpoch
	purged kafka.Offset
}

// keepToOneOrigin empties a log that the leader cannot complete. That never
// happens to one with every committed record. It needs the append lock.
func (p *Partition) keepToOneOrigin(at Cursor, fetched Fetched) error {
	if at.End >= fetched.Purged {
		return nil
	}
	log, leaders := p.Log(), origin{at.LeaderEpoch, fetched.Purged}
	if log.Bounds().Start == at.End || p.origin == leaders {
		p.origin = leaders
		return log.RaisePurged(fetched.Purged)
	}
	if at.End >= fetched.HighWatermark {
		// A new leader's may be stale, and what we copy lacks tombstones all the same.
		return log.RaisePurged(fetched.Purged)
	}
	p.host.Logger.Info("the leader has dropped tombstones that we lack; copying its log afresh",
		zap.Stringer("partition", p.name), zap.Int64("end", int64(at.End)), zap.Int64("leader_purged", int64(fetched.Purged)))
	if err := log.ResetTo(fetched.Start); err != nil {
		return err
	}
	return errStartedAfresh
}
