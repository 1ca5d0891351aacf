package logstore

import (
	"errors"
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Recovery can begin inside a segment only if the side files describe what lies
// before that place. Settling a log makes them do so: it syncs the active
// segment together with its indexes, the epochs and a producer snapshot. They
// remain hints, and if one is wrong, recovery only reads more.

// minSkippedBytes is the least of a segment that recovery passes over. Less is
// read more cheaply than its side files are synced.
const minSkippedBytes = 64 << 10

// SettledAt returns the time of the last Maintain that left recovery nothing
// older to read, once RecoveryPoint is checkpointed.
func (l *Log) SettledAt() time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.settledAt
}

// settle needs syncLock. Appends wait for its writes, but for none of its syncs.
func (l *Log) settle(now time.Time) error {
	s, end, err := l.writeSideFiles()
	if vfs.NoSpace(err) {
		s, err = nil, nil
	}
	if err == nil {
		err = l.syncForCheckpoint()
	}
	if err == nil && s != nil {
		err = l.syncSideFiles(s, end)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settledAt = now
	return err
}

// writeSideFiles returns the active segment and the end that its side files now
// describe, or nil if it is too small to need them.
func (l *Log) writeSideFiles() (*segment, kafka.Offset, error) {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	l.mu.Lock()
	s, end, err := l.active(), l.bounds.End.Offset, l.err
	l.unsettledSince = time.Time{}
	l.mu.Unlock()
	if err != nil || s.size() < minSkippedBytes {
		return nil, end, err
	}
	if !slices.Contains(l.snapshots, end) {
		err = l.writeSnapshot(end)
		l.sealsChanged = err != nil // So that a roll here writes it again.
	}
	return s, end, errors.Join(err, s.flushIndexes(1))
}

func (l *Log) syncSideFiles(s *segment, end kafka.Offset) error {
	for _, x := range s.indexes() {
		if err := x.sync(); err != nil {
			return err
		}
	}
	for _, path := range []string{s.abortIndexPath(), l.pathOf(epochFileName), l.pathAt(end, snapshotSuffix)} {
		if err := ignoreMissing(vfs.SyncFile(l.env.FS, path)); err != nil {
			return err
		}
	}
	if err := l.env.FS.SyncDir(l.path); err != nil {
		return err
	}
	// Only now can recovery do without the previous snapshot.
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	return l.removeSnapshots(func(offset kafka.Offset) bool { return s.base < offset && offset < end })
}
