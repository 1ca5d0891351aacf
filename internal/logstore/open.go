package logstore

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// Open loads a log. Unless the checkpoint is clean, it checks every batch from
// the recovery point on, and cuts a torn tail. Of earlier segments it reads
// only the ends. Synced records that it finds lost stay within the log's bounds,
// as Damage.
func Open(env Env, path string, from Checkpoint, cfg *topicconfig.Config) (*Log, error) {
	// The caller does not know the log yet, so it hears of nothing but the result.
	quiet := env
	quiet.OnFailure, quiet.OnDamage, quiet.OnDoubt, quiet.OnRoll, quiet.SaveCheckpoint = nil, nil, nil, nil, nil
	for q := newInquest(); ; {
		l := newLog(quiet, path, cfg)
		err := l.load(from, q)
		if err == nil {
			env.Logger = l.env.Logger
			l.env = env
			return l, nil
		}
		if l.Discard(); !q.takeUp(err) {
			return nil, l.storageError(err)
		}
	}
}

func (l *Log) load(from Checkpoint, q *inquest) error {
	listed, err := l.listSettled()
	if err != nil {
		return err
	}
	purgedIsDamaged, err := l.loadPurged(listed)
	if err != nil {
		return err
	}
	l.enteredAfter = l.env.Parent.syncsBegun()
	if err := l.loadTopicID(listed.everSynced(from)); err != nil {
		return err
	}
	l.topicIDIsDurable = from.Clean && listed.hasRecords
	if err := l.loadSegments(listed, from); err != nil {
		return err
	}
	if err := q.examine(l, listed, from); err != nil {
		return err
	}
	r := recovery{log: l, from: from, scannedFrom: endOfTime, lastEpoch: kafka.NoEpoch}
	if err := r.run(); err != nil {
		return err
	}
	if err := q.checkEnd(l.active(), from, r.end); err != nil {
		return err
	}
	if purgedIsDamaged {
		if err := l.rebuildPurged(r.end); err != nil {
			return err
		}
	}
	if from.Start > r.end {
		// A power cut took the tail, and all that is left was already deleted.
		return l.restartAt(from.Start)
	}
	l.lastBatchEpoch = r.lastEpoch
	if err := l.loadBounds(from, r.end); err != nil {
		return err
	}
	if err := l.loadEpochs(r.scannedFrom, r.epochs); err != nil {
		return err
	}
	if err := l.loadLedger(); err != nil {
		return err
	}
	l.needsRepair = false
	if err := l.repairSuspects(); err != nil {
		return err
	}
	return l.announceDamage()
}

func (l *Log) loadSegments(listed listing, from Checkpoint) error {
	l.snapshots = listed.snapshots
	if len(listed.bases) == 0 {
		s := l.newSegment(max(from.Start, 0))
		l.segments = []*segment{s}
		return s.create()
	}
	for _, base := range listed.bases {
		s := l.newSegment(base)
		l.segments = append(l.segments, s)
		s.length.Store(listed.sizes[nameAt(base, logSuffix)])
		_, hasAbortIndex := listed.sizes[nameAt(base, abortIndexSuffix)]
		s.hasAbortIndex.Store(hasAbortIndex)
		optional := len(listed.bases) == 1 && s.size() <= maxUnindexedBytes
		err := errors.Join(
			s.loadIndex(&s.offsets, listed, optional),
			s.loadIndex(&s.times, listed, optional),
		)
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) loadIndex(x *index, listed listing, optional bool) error {
	size, exists := listed.sizes[filepath.Base(x.file.path)]
	if !exists && optional {
		x.unmade.Store(true)
		return nil
	}
	x.written = int(size) / x.entrySize
	if !exists && s.size() > 0 || int(size)%x.entrySize != 0 || size > 0 && s.size() == 0 {
		s.suspect.Store(true)
	}
	if exists {
		return nil
	}
	return writeFile(x.file.env.FS, x.file.path, nil)
}

func (l *Log) loadBounds(from Checkpoint, end kafka.Offset) error {
	s := l.active()
	start := max(from.Start, l.segments[0].base)
	l.bounds = Bounds{Start: start, End: Point{Offset: end, SegmentBase: s.base, Position: s.size()}}
	v := view{Bounds: l.bounds, segments: l.segments}
	highWatermark, _, err := l.locate(v, min(max(from.HighWatermark, start), end))
	if err != nil {
		return fmt.Errorf("finding the high watermark: %w", err)
	}
	l.setHighWatermark(highWatermark)
	l.cleaned = min(from.Cleaned, end)

	l.recoveryPoint = min(max(from.RecoveryPoint, 0), end)
	if from.Clean && l.topicIDIsDurable { // Close syncs nothing of a log that never had a record.
		l.recoveryPoint = end
	}
	if l.synced, _, err = l.locate(v, max(l.recoveryPoint, l.segments[0].base)); err != nil {
		return fmt.Errorf("finding the recovery point: %w", err)
	}
	// After a crash, what recovery kept may still be only in the page cache.
	l.entryIsDurable = from.Clean && l.topicIDIsDurable
	l.filesChanged = true
	if l.synced.Offset < end {
		for _, s := range l.segments[segmentFor(l.segments, l.synced.Offset):] {
			l.oweSync(s, time.Now())
		}
	}
	return nil
}
