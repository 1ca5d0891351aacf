package logstore

import (
	"errors"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

// recovery finds where a log that is being opened ends.
type recovery struct {
	log  *Log
	from Checkpoint

	end         kafka.Offset      // of the sound batches so far
	lastEpoch   kafka.LeaderEpoch // of the last of them
	scannedFrom kafka.Offset      // from here on, every byte was read
	epochs      epochCache        // found from there on
}

func (r *recovery) run() error {
	l := r.log
	for i, s := range l.segments {
		var next *segment
		if i+1 < len(l.segments) {
			next = l.segments[i+1]
		}
		size, err := r.check(s, next)
		if err == nil {
			continue
		}
		if !isDamage(err) || r.isSynced(next) || r.end < r.from.RecoveryPoint {
			return err
		}
		l.env.Logger.Warn("cutting a log's unsynced tail", zap.String("path", l.path), zap.Int64("end", int64(r.end)), zap.Error(err))
		dropped := l.segments[i+1:]
		l.segments = slices.Clone(l.segments[:i+1])
		s.shorten(size)
		return l.cutFiles(dropped, r.end)
	}

	if s := l.active(); r.end < r.from.RecoveryPoint {
		return s.damage(s.size(), "it ends at offset %d, but records up to %d were synced", r.end, r.from.RecoveryPoint)
	}
	if !r.from.Clean {
		// A killed truncation may have removed records only in the page cache. A
		// power cut must not bring them back among their replacements.
		if err := l.removeFiles(nil, r.end); err != nil {
			return err
		}
		// Nor may it bring back their time entries, which could match by chance.
		return errors.Join(l.active().times.sync(), l.active().data.sync())
	}
	if n := len(l.snapshots); n > 0 && l.snapshots[n-1] > r.end {
		return l.removeFiles(nil, r.end)
	}
	return nil
}

// isSynced reports whether the whole segment before next, which is nil after
// the last one, is known to have been synced.
func (r *recovery) isSynced(next *segment) bool {
	return r.from.Clean || next != nil && next.base <= r.from.RecoveryPoint
}

// check returns the size of the sound part of s, and a DamageError if that is
// not all of it or does not reach next.
func (r *recovery) check(s, next *segment) (size Position, err error) {
	r.end = s.base
	switch {
	case s.size() == 0:
	case r.isSynced(next):
		size, err = s.size(), r.checkTail(s)
	default:
		size, err = r.checkAll(s)
	}
	r.end = s.pastHoles(r.end)
	if err == nil && next != nil && next.base != r.end && !s.leapsTo(next.base) {
		err = s.damage(size, "it ends at offset %d, but the next segment starts at %d", r.end, next.base)
	}
	return size, err
}

// checkTail reads only the headers after the last index entry.
func (r *recovery) checkTail(s *segment) error {
	found, err := s.seek(endOfTime)
	if err != nil {
		return err
	}
	if s.offsets.entries() == 0 && found.before.position > Position(s.log.Config().IndexIntervalBytes) {
		s.suspect.Store(true)
	}
	r.end, r.lastEpoch = s.endAfter(found.before), found.before.epoch
	return nil
}

// checkAll reads every byte from just before the recovery point, and rebuilds
// the indexes on the way.
func (r *recovery) checkAll(s *segment) (Position, error) {
	from, err := s.resumeIndexing(r.from.RecoveryPoint)
	if err != nil {
		return 0, err
	}
	r.end = max(r.end, from.first)
	r.scannedFrom = min(r.scannedFrom, r.end)
	sc := s.scan(from.position)
	defer sc.close()
	sc.readAhead, sc.epoch = bulkReadAhead, r.lastEpoch
	err = s.indexOn(&sc, func() bool {
		b := sc.whole()
		if b == nil {
			return false
		}
		r.end = s.pastHoles(r.end)
		// A sync ends between two batches. One that passes over that point has
		// a damaged offset, which its CRC does not cover.
		if synced := r.from.RecoveryPoint; r.end < synced && b.LastOffset() >= synced && b.BaseOffset() > r.end {
			sc.damaged("a batch has offset %d where %d is next", b.BaseOffset(), r.end)
			return false
		}
		r.end, r.lastEpoch = b.LastOffset()+1, b.LeaderEpoch()
		r.epochs.assign(b.LeaderEpoch(), b.BaseOffset())
		return true
	})
	if err != nil {
		return 0, err
	}
	return sc.position, sc.err
}
