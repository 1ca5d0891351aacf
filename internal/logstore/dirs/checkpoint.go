package dirs

import (
	"cmp"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/vfs"
)

// checkpointFile is the name of a file that holds one offset for each log.
type checkpointFile string

const (
	recoveryPoints checkpointFile = "recovery-point-offset-checkpoint"
	logStarts      checkpointFile = "log-start-offset-checkpoint"
	highWatermarks checkpointFile = "replication-offset-checkpoint"
	cleanedOffsets checkpointFile = "cleaner-offset-checkpoint"
)

var allCheckpoints = []checkpointFile{recoveryPoints, logStarts, highWatermarks, cleanedOffsets}

// entryFor returns a log's offset, and whether the file lists it.
func (f checkpointFile) entryFor(log *logstore.Log) (offset kafka.Offset, listed bool) {
	switch f {
	case recoveryPoints:
		return log.RecoveryPoint(), true
	case highWatermarks:
		return log.Bounds().HighWatermark.Offset, true
	case logStarts:
		offset = log.Bounds().Start
	case cleanedOffsets:
		offset = log.Cleaned()
	}
	return offset, offset > 0
}

func (f checkpointFile) entriesFor(logs *roster) offsets {
	entries := offsets{}
	for tp, log := range logs.all() {
		if offset, listed := f.entryFor(log); listed {
			entries[tp] = offset
		}
	}
	return entries
}

// describes reports whether stored is what entriesFor would return.
func (f checkpointFile) describes(logs *roster, stored offsets) bool {
	entries := 0
	for tp, log := range logs.all() {
		if offset, listed := f.entryFor(log); listed {
			if was, ok := stored[tp]; !ok || was != offset {
				return false
			}
			entries++
		}
	}
	return entries == len(stored)
}

// CheckpointHighWatermarks atomically replaces each working directory's file of
// high watermarks, unless none has changed or its disk is slow to answer.
func (m *Manager) CheckpointHighWatermarks() error {
	return m.checkpointEach(highWatermarks, func(d *directory) bool { return d.watch.Condition().Stalled == 0 })
}

// CheckpointStarts makes durable the starts of the logs in these directories, as
// Home spells them, or in all if none is named.
func (m *Manager) CheckpointStarts(homes ...string) error {
	return m.checkpointEach(logStarts, func(d *directory) bool { return len(homes) == 0 || slices.Contains(homes, d.path) })
}

func (m *Manager) checkpointEach(file checkpointFile, wanted func(*directory) bool) error {
	if err := m.enter(); err != nil {
		return err
	}
	defer m.workers.Done()
	err := m.eachWorkingDir(func(d *directory) error {
		if !wanted(d) {
			return nil
		}
		return m.checkpoint(d, file)
	})
	return cmp.Or(err, m.fatalFailure())
}

// checkpoint durably brings files up to date with d's logs. One that was found
// damaged is stored as nil, and is written even if it has no entries.
func (m *Manager) checkpoint(d *directory, files ...checkpointFile) error {
	// Offsets are read under this lock, so an older reading never overwrites a
	// newer one. A truncation relies on that.
	d.writing.Lock()
	defer d.writing.Unlock()
	if err := m.failure(d); err != nil {
		return err
	}
	logs := m.contents(d)
	for _, file := range files {
		if stored, exists := d.stored[file]; file.describes(logs, stored) && (stored != nil || !exists) {
			continue
		}
		entries := file.entriesFor(logs)
		if file == logStarts {
			if err := m.vouchForStarts(d, entries); err != nil {
				return m.fail(d, err)
			}
		}
		if err := vfs.SwapFile(m.fs, d.join(string(file)), entries.encode()); err != nil {
			return m.fail(d, err)
		}
		d.stored[file], d.unsynced = entries, true
	}
	if d.unsynced {
		if err := m.fs.SyncDir(d.path); err != nil {
			return m.fail(d, err)
		}
		d.unsynced = false
	}
	return nil
}

// forgetCheckpoints runs before a log is created, so that it cannot inherit the
// entries of an earlier one. It drops those of all logs that are gone, which
// makes recreating a whole topic cost one rewrite.
func (m *Manager) forgetCheckpoints(d *directory, tp kafka.TopicPartition) error {
	d.writing.Lock()
	stale := d.unsynced
	for _, entries := range d.stored {
		_, listed := entries[tp]
		stale = stale || listed
	}
	d.writing.Unlock()
	if !stale {
		return nil
	}
	return m.checkpoint(d, allCheckpoints...)
}
