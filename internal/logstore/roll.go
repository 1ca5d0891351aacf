package logstore

import (
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

// room returns how many leading bytes of data, in whole batches, the segment
// can take in one write. Zero means that it is time to roll.
func (s *segment) room(data []byte, cfg *topicconfig.Config, now time.Time) int {
	if first := record.Batch(data); s.size() == 0 && s.canAddress(first) {
		return first.Size() // However large: it has to go somewhere.
	}
	freeBytes := int(min(cfg.SegmentBytes, maxSegmentSize) - int64(s.size()))
	// The time index keeps one entry free for finishIndexes.
	freeEntries := min(
		cfg.SegmentIndexBytes/offsetEntrySize-s.offsets.entries(),
		cfg.SegmentIndexBytes/timeEntrySize-s.times.entries()-1,
	)
	n := 0
	for ; n < len(data) && freeEntries > 0; freeEntries-- {
		b := record.Batch(data[n:])
		if n+b.Size() > freeBytes || !s.canAddress(b) || s.tooOldFor(b, cfg, now) {
			break
		}
		n += b.Size()
	}
	return n
}

// tooOldFor measures age by the records' timestamps where there are any, so
// that replicas roll alike however late they fetch.
func (s *segment) tooOldFor(b record.Batch, cfg *topicconfig.Config, now time.Time) bool {
	limit := cfg.SegmentAge
	if cfg.Compact {
		limit = min(limit, cfg.MaxCompactionLag)
	}
	limit -= time.Duration(s.jitter * float64(min(cfg.SegmentJitter, limit)))
	if s.firstTimestamp < 0 {
		return now.Sub(s.preparedAt) > limit
	}
	return b.MaxTimestamp() > s.firstTimestamp && b.MaxTimestamp()-s.firstTimestamp > limit.Milliseconds()
}

// rollFor starts a segment that can take next.
func (l *Log) rollFor(next record.Batch) error {
	base := l.Bounds().End.Offset
	if next.LastOffset()-base > maxRelativeOffset {
		base = next.BaseOffset() // No segment can span this gap.
	}
	return l.roll(base)
}

// rollAt seals the active segment, unless it is empty or no longer ends at end.
func (l *Log) rollAt(end Point) error {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	if v, err := l.view(); err != nil || v.End != end || end.Position == 0 {
		return err
	}
	return l.failUnlessFull(l.roll(end.Offset))
}

// roll seals the active segment and starts one at base. It needs writeLock.
func (l *Log) roll(base kafka.Offset) error {
	sealed := l.active()
	if err := sealed.finishIndexes(); err != nil {
		return err
	}
	if err := l.snapshotProducers(); err != nil {
		l.sealsChanged = true // So that the next attempt writes it again.
		return err
	}
	if err := l.syncIfLeaping(base); err != nil {
		return err
	}
	s := l.newSegment(base)
	if err := s.createWhole(); err != nil {
		return err
	}

	l.mu.Lock()
	l.segments = append(l.segments, s)
	l.bounds.End = l.afterRolls(l.bounds.End)
	l.setHighWatermark(l.afterRolls(l.bounds.HighWatermark))
	l.synced = l.afterRolls(l.synced)
	l.filesChanged, l.epochsChanged = true, true
	l.oweSync(sealed, time.Now())
	l.mu.Unlock()
	if l.env.OnRoll != nil {
		l.env.OnRoll(l)
	}
	return nil
}

// syncIfLeaping syncs the log if, after a power cut, a segment at base could
// seem to follow a leap. Recovery cannot see a hole there, so none may be.
func (l *Log) syncIfLeaping(base kafka.Offset) error {
	atRisk := l.segments[segmentFor(l.segments, l.SyncedEnd().Offset-1):]
	if !atRisk[0].leapsTo(base) {
		return nil
	}
	for _, s := range atRisk {
		if err := s.data.sync(); err != nil {
			return err
		}
	}
	return l.env.FS.SyncDir(l.path)
}

// leapsTo reports whether a segment at base is so far ahead that it may have
// been named for its first batch, and not for the end of s. The margin leaves
// room for that batch's own offsets.
func (s *segment) leapsTo(base kafka.Offset) bool { return base-s.base > maxRelativeOffset/2 }
