package logstore

import (
	"errors"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// A swap moves and drops aborts, which outdates the seals in every later
// snapshot. Open would take that for damage, and read the whole log.

// resealAfterSwap makes the replacement's aborts durable, and vouches for them.
// It needs syncLock.
func (l *Log) resealAfterSwap(s *segment) error {
	if err := ignoreMissing(vfs.SyncFile(l.env.FS, s.abortIndexPath())); err != nil {
		return ignoreNoSpace(err)
	}
	return l.reseal(s.base + 1)
}

// reseal corrects the snapshots, from an offset on, that may be the newest after
// a crash or a truncation. It needs syncLock, and appends wait for none of its syncs.
func (l *Log) reseal(from kafka.Offset) error {
	l.writeLock.Lock()
	kept := min(l.Bounds().HighWatermark.Offset, l.SyncedEnd().Offset)
	from = max(from, l.segments[segmentFor(l.segments, kept)].base)
	offsets := slices.DeleteFunc(slices.Clone(l.snapshots), func(offset kafka.Offset) bool { return offset < from })
	l.writeLock.Unlock()
	for _, offset := range offsets {
		if err := l.resealSnapshot(offset); err != nil {
			return ignoreNoSpace(err)
		}
	}
	return l.env.FS.SyncDir(l.path)
}

func (l *Log) resealSnapshot(offset kafka.Offset) error {
	data, err := l.resealed(offset)
	if err != nil || data == nil {
		return err
	}
	disk, path := l.env.FS, l.pathAt(offset, snapshotSuffix)
	draft := path + cleanedSuffix // Open removes it.
	if err := writeFile(disk, draft, data); err != nil {
		return err
	}
	if err := vfs.SyncFile(disk, draft); err != nil {
		return err
	}
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	if !slices.Contains(l.snapshots, offset) { // A roll has done away with it.
		return disk.Remove(draft)
	}
	return disk.Rename(draft, path)
}

// resealed returns what a snapshot should hold, or nil if it does or is unsound.
func (l *Log) resealed(offset kafka.Offset) ([]byte, error) {
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	data, err := vfs.ReadFile(l.env.FS, l.pathAt(offset, snapshotSuffix))
	if err != nil {
		return nil, ignoreMissing(err)
	}
	stored, unsound := decodeSnapshot(offset, data)
	aborts, err := l.rememberedAborts(stored)
	seals := sealsOf(l.segments, aborts)
	if errors.Join(unsound, err) != nil || slices.Equal(seals, stored.seals) {
		return nil, err
	}
	stored.seals = seals
	return stored.encode(), nil
}
