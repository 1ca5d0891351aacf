package partition

import (
	"errors"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// ErrStaleReply means that the partition has moved on since the leader was
// asked, so the leader's answer was dropped.
var ErrStaleReply = errors.New("the partition's role or log changed while its leader was answering")

// Cursor is where a follower stands, as told to the leader of one epoch.
type Cursor struct {
	LeaderEpoch kafka.LeaderEpoch
	Start, End  kafka.Offset
	LastEpoch   kafka.LeaderEpoch // with End, lets the leader notice a foreign tail
	Synced      kafka.Offset      // see Partition.Synced
}

// Cursor returns where to fetch from under the leader of epoch. A fetch tells
// the leader that all before it is safe, so if the topic asks, it syncs first.
func (p *Partition) Cursor(epoch kafka.LeaderEpoch) (Cursor, error) {
	bounds := p.Log().Bounds()
	cursor := Cursor{LeaderEpoch: epoch, Start: bounds.Start, End: bounds.End.Offset, LastEpoch: p.Log().LastEpoch()}
	var err error
	if p.OwesSync() {
		err = p.Log().Sync()
	}
	cursor.Synced = p.Synced()
	return cursor, err
}

// OwesSync reports whether Cursor would sync.
func (p *Partition) OwesSync() bool {
	return p.syncsEveryWrite() && p.Log().SyncedEnd().Offset < p.Log().Bounds().End.Offset
}

// Synced returns how much of a compacted log would survive a power cut, so that
// the other replicas may drop its tombstones. For any other log it is 0.
func (p *Partition) Synced() kafka.Offset {
	if !p.Log().Config().Compact {
		return 0
	}
	return p.Log().SyncedEnd().Offset
}

// Fetched is the leader's answer to a fetch that matched its log.
type Fetched struct {
	Records              []byte
	HighWatermark, Start kafka.Offset
	FullyReplicated      kafka.Offset // see logstore.Log.SetFullyReplicated
	Purged               kafka.Offset // see logstore.Log.Purged
}

// Replicate stores what the leader sent for a fetch from at.
func (p *Partition) Replicate(at Cursor, fetched Fetched) (stored int, err error) {
	err = p.whileFollowing(at, func() error {
		if err := p.keepToOneOrigin(at, fetched); err != nil {
			return err
		}
		// A batch from a later epoch means that the leader's file was refilled
		// while it was being sent.
		if stored, err = p.Log().AppendAsFollower(fetched.Records, at.LeaderEpoch); err != nil {
			return err
		}
		if stored > 0 {
			p.host.ReplicatedBytes.Add(int64(stored))
		}
		if _, err = p.Log().FollowHighWatermark(fetched.HighWatermark); err != nil {
			return err
		}
		p.Log().SetFullyReplicated(fetched.FullyReplicated)
		p.lag.Store(int64(max(fetched.HighWatermark-p.Log().Bounds().End.Offset, 0)))
		if fetched.Start > p.Log().Bounds().Start {
			return p.Log().RaiseStart(fetched.Start)
		}
		return nil
	})
	return stored, err
}

// Reconcile cuts a tail that the leader does not have. theirs is the leader's
// greatest epoch at or below our last. Both logs agree no further than the
// lower of their ends for it, and the next fetch checks whether they do there.
func (p *Partition) Reconcile(at Cursor, theirs kafka.EpochEnd) error {
	return p.whileFollowing(at, func() error {
		end := min(theirs.End, at.End)
		if ours := p.Log().EndOfEpoch(theirs.Epoch); ours != kafka.NoEpochEnd {
			end = min(end, ours.End)
		}
		return p.truncate(end)
	})
}

// Realign brings the log back within the leader's, which spans start to end.
func (p *Partition) Realign(at Cursor, start, end kafka.Offset) error {
	return p.whileFollowing(at, func() error {
		switch {
		case at.End > end:
			return p.truncate(end)
		case at.End < start:
			p.host.Logger.Info("the leader no longer has our next record; starting again from its first",
				zap.Stringer("partition", p.name), zap.Int64("end", int64(at.End)), zap.Int64("leader_start", int64(start)))
			return p.Log().ResetTo(start)
		}
		return nil
	})
}

func (p *Partition) truncate(end kafka.Offset) error {
	before := p.Log().Bounds()
	fields := []zap.Field{zap.Stringer("partition", p.name), zap.Int64("from", int64(before.End.Offset)), zap.Int64("to", int64(end))}
	switch {
	case end < before.HighWatermark.Offset:
		p.host.CutsBelowHighWatermark.Add(1)
		p.host.Logger.Error("the leader lacks committed records; cutting below the high watermark",
			append(fields, zap.Int64("high_watermark", int64(before.HighWatermark.Offset)))...)
	case end < before.End.Offset:
		p.host.Logger.Info("cutting a tail that was never committed", fields...)
	}
	return p.Log().TruncateTo(end)
}

// whileFollowing changes the log only if the partition still stands at the
// cursor. An offset alone would not do: another epoch may have reached it.
func (p *Partition) whileFollowing(at Cursor, change func() error) error {
	p.appendLock.Lock()
	err := ErrStaleReply
	if status := p.Status(); !status.Leading && status.LeaderEpoch == at.LeaderEpoch && p.Log().Bounds().End.Offset == at.End {
		err = change()
	}
	p.appendLock.Unlock()
	p.Commits.Check()
	return err
}
