package logstore

import (
	"path/filepath"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Sync makes everything appended so far durable, with the directory entries
// that lead to it. Appends do not wait for it. A failure is final, because the
// kernel may have dropped the pages and would call a second try a success.
func (l *Log) Sync() error {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if slots := l.env.SyncSlots; slots != nil {
		slots <- struct{}{}
		defer func() { <-slots }()
	}
	return l.failOn(l.sync())
}

// SyncedEnd returns the point below which everything is durable.
func (l *Log) SyncedEnd() Point {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced
}

// RecoveryPoint returns the offset to checkpoint. Open takes anything missing
// below it for damage.
func (l *Log) RecoveryPoint() kafka.Offset {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.recoveryPoint
}

// oweSync notes that s has changed. It needs mu.
func (l *Log) oweSync(s *segment, now time.Time) {
	s.unsynced = true
	if l.unsyncedSince.IsZero() {
		l.unsyncedSince = now
	}
	if l.unsettledSince.IsZero() {
		l.unsettledSince = now
	}
}

// syncWork is what one sync covers.
type syncWork struct {
	end       Point
	segments  []*segment
	active    *segment
	directory bool
}

func (l *Log) takeSyncWork() (syncWork, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err != nil || l.unsyncedSince.IsZero() {
		return syncWork{}, l.err
	}
	work := syncWork{end: l.bounds.End, active: l.active(), directory: l.filesChanged}
	for _, s := range l.segments {
		if s.unsynced {
			work.segments = append(work.segments, s)
			s.unsynced = false
		}
	}
	l.unsyncedSince, l.filesChanged = time.Time{}, false
	return work, nil
}

// sync needs syncLock.
func (l *Log) sync() error { return l.syncRecords(false) }

// syncForCheckpoint is sync, for when the recovery point is stored next. That
// proves a log to have been synced as well as its epoch file does, so a first
// sync leaves the name of that file to a later one. It needs syncLock.
func (l *Log) syncForCheckpoint() error { return l.syncRecords(true) }

func (l *Log) syncRecords(checkpointFollows bool) error {
	work, err := l.takeSyncWork()
	if err != nil {
		return err
	}
	if checkpointFollows && !l.topicIDIsDurable && len(work.segments) == 1 && work.segments[0] == work.active {
		work.directory = false // Securing the id covers the segment's name.
		l.mu.Lock()
		l.filesChanged = true
		l.mu.Unlock()
	}
	if err := l.saveEpochs(); err != nil || len(work.segments) == 0 {
		return err
	}
	if err := l.secureTopicID(); err != nil {
		return err
	}
	for _, s := range work.segments {
		if err := l.syncSegment(s, s != work.active); err != nil {
			return err
		}
	}
	if work.directory {
		if err := l.env.FS.SyncDir(l.path); err != nil {
			return err
		}
	}
	if !l.entryIsDurable {
		if err := l.env.Parent.syncAfter(l.enteredAfter, l.env.FS, filepath.Dir(l.path)); err != nil {
			return err
		}
		l.entryIsDurable = true
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.synced, l.recoveryPoint = l.afterRolls(work.end), work.end.Offset
	}
	return l.err
}

// syncSegment covers the side files only of a sealed segment: recovery
// rebuilds those of the active one, from where it was last settled.
func (l *Log) syncSegment(s *segment, sealed bool) error {
	if !sealed {
		return s.data.sync()
	}
	for _, f := range s.files() {
		if err := f.sync(); err != nil {
			return err
		}
	}
	if s.hasAbortIndex.Load() {
		if err := ignoreMissing(vfs.SyncFile(l.env.FS, s.abortIndexPath())); err != nil {
			return err
		}
	}
	l.mu.Lock()
	next := l.segments[segmentFor(l.segments, s.base)+1]
	l.mu.Unlock()
	return ignoreMissing(vfs.SyncFile(l.env.FS, l.pathAt(next.base, snapshotSuffix)))
}
