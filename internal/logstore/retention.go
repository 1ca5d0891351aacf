package logstore

import (
	"errors"
	"slices"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// ApplyRetention removes the oldest segments: those below the log's start and,
// if the topic deletes, those beyond retention.ms or retention.bytes. That can
// include the active one, but never a record at or above the last stable offset.
func (l *Log) ApplyRetention(now time.Time) error {
	defer l.reportDamage(false)
	// Truncations and swaps wait, so the segments that are judged are the ones that go.
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	var start kafka.Offset
	var end Point
	err := l.reading(func(v view) (err error) {
		end = v.End
		start, err = l.retainedFrom(v, now)
		return err
	})
	// Damage leaves a segment's age unknown, but those before it can still go.
	if err != nil && !isDamage(err) {
		return err
	}
	if start == end.Offset {
		// If there is no room to roll, the sealed segments go and make some.
		if err := l.rollAt(end); err != nil && !errors.Is(err, ErrNoRoom) {
			return err
		}
	}
	if err := l.failOn(l.removeSegmentsBelow(start)); err != nil {
		return err
	}
	return err
}

// retainedFrom returns the end of the last segment that can go, or NoOffset.
func (l *Log) retainedFrom(v view, now time.Time) (kafka.Offset, error) {
	// The settings are read once, and after the flag that vouches for them.
	configured := l.configured.Load()
	cfg := l.Config()
	deletes, size, start := configured && cfg.Delete, sizeOf(v.segments), kafka.NoOffset
	for i, s := range v.segments {
		end, sealed := v.End.Offset, i+1 < len(v.segments)
		if sealed {
			end = v.segments[i+1].base
		}
		if end > v.LastStable.Offset || end == s.base {
			break
		}
		size -= int64(s.size())
		switch {
		case end <= v.Start && (sealed || l.lacksRoom()): // No write would roll it then.
		case deletes && cfg.RetentionBytes >= 0 && size >= cfg.RetentionBytes:
		case deletes && cfg.Retention >= 0:
			if expired, err := v.expired(i, end, now.Add(-cfg.Retention)); err != nil || !expired {
				return start, err
			}
		default:
			return start, nil
		}
		start = end
	}
	return start, nil
}

// expired reports whether all records of segment i, which ends at end, are from
// before a time. Lost ones count as no older than the next that is not.
func (v view) expired(i int, end kafka.Offset, before time.Time) (bool, error) {
	s := v.segments[i]
	newest, err := s.newestTime()
	if err != nil || s.size() > 0 && !newest.Before(before) {
		return false, err
	}
	if !s.endsInHole(end) {
		return true, nil
	}
	_, next, err := around(v.segments, end)
	if err != nil {
		return false, err
	}
	if !next.exists() {
		next.timestamp = kafka.NoTimestamp
	}
	newest, err = v.segments[len(v.segments)-1].timeOf(next.timestamp)
	return newest.Before(before), err
}

func sizeOf(segments []*segment) (total int64) {
	for _, s := range segments {
		total += int64(s.size())
	}
	return total
}

// removeSegmentsBelow removes the sealed segments that end at or below start.
// It needs syncLock.
func (l *Log) removeSegmentsBelow(start kafka.Offset) error {
	if v, err := l.view(); err != nil || segmentFor(v.segments, start) == 0 {
		return err
	}
	// The segment and the producer snapshot that will be first must be durable.
	if err := l.sync(); err != nil {
		return err
	}
	dropped, first, err := l.detachBelow(start)
	for _, s := range dropped {
		s.retire()
	}
	if err != nil || len(dropped) == 0 {
		return err
	}
	if err := l.saveStart(); err != nil {
		return err
	}
	// Oldest first and each durably, so that a power cut leaves no hole.
	for _, s := range dropped {
		if err := s.remove(); err != nil {
			return err
		}
		if err := l.env.FS.SyncDir(l.path); err != nil {
			return err
		}
	}
	l.env.Logger.Info("removed old segments", zap.String("path", l.path),
		zap.Int("segments", len(dropped)), zap.Int64("bytes", sizeOf(dropped)), zap.Int64("first_offset", int64(first)))
	return nil
}

// saveStart keeps Open from taking the segments below the start for lost. If
// there is no room to correct the epoch file, it goes.
func (l *Log) saveStart() error {
	if err := l.saveEpochs(); err != nil {
		return err
	}
	stored, err := l.storedEpochs()
	if v, _ := l.view(); err != nil || len(stored) == 0 || stored[0].start >= v.segments[0].base {
		return err
	}
	if err := l.env.FS.Remove(l.pathOf(epochFileName)); err != nil {
		return err
	}
	return l.env.FS.SyncDir(l.path)
}

// detachBelow takes segments away from readers, and returns them with the base
// of the first that stays.
func (l *Log) detachBelow(start kafka.Offset) (dropped []*segment, first kafka.Offset, err error) {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	l.mu.Lock()
	// A follower's last stable offset may have fallen meanwhile.
	n := segmentFor(l.segments, min(start, l.bounds.LastStable.Offset, l.synced.Offset))
	dropped, l.segments = l.segments[:n], slices.Clone(l.segments[n:])
	first = l.segments[0].base
	l.generation++
	l.raiseStart(first)
	l.transactions.aborts = slices.Clone(l.transactions.aborts.markedIn(span{first, endOfTime}))
	l.mu.Unlock()
	return dropped, first, l.removeSnapshots(func(offset kafka.Offset) bool { return offset < first })
}
