package logstore

import (
	"slices"
	"strings"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// A swap replaces the segments from offset A up to B by one, in these steps:
//
//  1. A.log.cleaned and its two indexes are written and synced.
//  2. The first is renamed to A-B.swap, durably. That decides the swap.
//  3. The old segments are removed, durably.
//  4. A-B.swap is renamed to A.log, and the indexes likewise, durably.
//  5. A.txnindex is written, if a transaction's abort marker is left.
//  6. If the old segments had any abort, the newest snapshots are resealed.
//
// Open undoes step 1, and completes a swap that got past step 2.
const (
	cleanedSuffix = ".cleaned"
	swapSuffix    = ".swap"
)

func swapName(base, end kafka.Offset) string { return nameAt(base, "-"+nameAt(end, swapSuffix)) }

// swap puts out in the place of group, which ends at end. It needs syncLock.
func (c *Cleaning) swap(group []*segment, out *replacement, end kafka.Offset) error {
	hadAborts := slices.ContainsFunc(group, func(s *segment) bool { return len(c.log.abortsOf(s)) > 0 })
	if err := c.install(group, out, end); err != nil {
		return err
	}
	for _, s := range group {
		s.retire()
	}
	if len(out.lostMarkers) > 0 {
		if err := c.log.removeSnapshotsBelow(end); err != nil {
			return c.log.failOn(err)
		}
	}
	err := c.log.swapFiles(group, out.segment, end)
	if err == nil && hadAborts {
		err = c.log.resealAfterSwap(out.segment)
	}
	return c.log.failOn(err)
}

// removeSnapshotsBelow durably removes the snapshots from which a replay might
// never meet the marker of a transaction that they hold open.
func (l *Log) removeSnapshotsBelow(end kafka.Offset) error {
	l.writeLock.Lock()
	err := l.removeSnapshots(func(offset kafka.Offset) bool { return offset < end })
	l.writeLock.Unlock()
	if err != nil {
		return err
	}
	return l.env.FS.SyncDir(l.path)
}

// install shows readers the replacement. Those who hold regions of the old
// segments keep them.
func (c *Cleaning) install(group []*segment, out *replacement, end kafka.Offset) error {
	l := c.log
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	// With the last stable offset beyond the group, no Point of the log is in it.
	i := segmentFor(l.segments, out.base)
	if c.checkLocked() != nil || l.segments[i] != group[0] {
		return ErrInterrupted
	}
	l.segments = slices.Concat(l.segments[:i], []*segment{out.segment}, l.segments[i+len(group):])
	if len(l.transactions.aborts.markedIn(span{out.base, end})) > 0 {
		l.transactions.aborts, l.sealsChanged = l.transactions.aborts.without(out.lostMarkers), true
	}
	l.generation++
	l.recent, out.installed = nil, true
	return nil
}

func (l *Log) swapFiles(old []*segment, s *segment, end kafka.Offset) error {
	disk, swap := l.env.FS, l.pathOf(swapName(s.base, end))
	if err := disk.Rename(s.data.path+cleanedSuffix, swap); err != nil {
		return err
	}
	if err := disk.SyncDir(l.path); err != nil {
		return err
	}
	if err := l.completeSwap(old, swap, s.base); err != nil {
		return err
	}
	for _, x := range s.indexes() {
		if err := disk.Rename(x.file.path+cleanedSuffix, x.file.path); err != nil {
			return err
		}
	}
	if err := disk.SyncDir(l.path); err != nil {
		return err
	}
	l.writeLock.Lock()
	defer l.writeLock.Unlock()
	if err := l.saveAborts([]*segment{s}); err != nil {
		return err
	}
	return l.removeSnapshots(func(offset kafka.Offset) bool { return s.base < offset && offset < end })
}

// completeSwap removes the old segments and gives the swap file its real name.
// The caller syncs the directory.
func (l *Log) completeSwap(old []*segment, swap string, base kafka.Offset) error {
	for _, s := range old {
		if err := s.remove(); err != nil {
			return err
		}
	}
	if err := l.env.FS.SyncDir(l.path); err != nil {
		return err
	}
	return l.env.FS.Rename(swap, l.pathAt(base, logSuffix))
}

// listSettled is list, after dealing with what an interrupted swap or removal left.
func (l *Log) listSettled() (listing, error) {
	listed, err := l.list()
	if err != nil {
		return listed, err
	}
	changed := false
	var orphanAborts abortList
	for name := range listed.sizes {
		base, suffix, ok := parseName(name)
		if !ok {
			continue
		}
		end, ending, _ := parseName(strings.TrimPrefix(suffix, "-"))
		isIndex := suffix == offsetIndexSuffix || suffix == timeIndexSuffix || suffix == abortIndexSuffix || suffix == damagedSuffix
		_, hasLog := slices.BinarySearch(listed.bases, base)
		switch {
		case ending == swapSuffix:
			err = l.resumeSwap(listed.bases, base, end)
		case suffix == abortIndexSuffix && !hasLog:
			// If its segment was lost, it alone knows how earlier transactions ended.
			var data []byte
			if data, err = vfs.ReadFile(l.env.FS, l.pathOf(name)); err == nil {
				orphanAborts, err = orphanAborts.decode(data, span{base, endOfTime}), l.env.FS.Remove(l.pathOf(name))
			}
			err = ignoreMissing(err)
		case strings.HasSuffix(suffix, cleanedSuffix), isIndex && !hasLog:
			err = ignoreMissing(l.env.FS.Remove(l.pathOf(name)))
		default:
			continue
		}
		if changed = true; err != nil {
			return listed, err
		}
	}
	if !changed {
		return listed, nil
	}
	if err := l.env.FS.SyncDir(l.path); err != nil {
		return listed, err
	}
	listed, err = l.list()
	listed.orphanAborts = orphanAborts
	return listed, err
}

// resumeSwap leaves the new segment without indexes, so that they are rebuilt.
func (l *Log) resumeSwap(bases []kafka.Offset, base, end kafka.Offset) error {
	// After a kill, the swap file's name may be only in the page cache.
	if err := l.env.FS.SyncDir(l.path); err != nil {
		return err
	}
	old := []*segment{l.newSegment(base)}
	for _, other := range bases {
		if base < other && other < end {
			old = append(old, l.newSegment(other))
		}
	}
	return l.completeSwap(old, l.pathOf(swapName(base, end)), base)
}
