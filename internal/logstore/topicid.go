package logstore

import "highwater/internal/vfs"

// Records of an unknown topic could be neither served nor deleted, so
// partition.metadata is synced before any record counts as synced. No append
// waits for that. It also comes before the epoch file is first written, which
// lets Open tell a lost id from one that never reached the disk.

// secureTopicID needs syncLock.
func (l *Log) secureTopicID() error {
	if l.topicIDIsDurable {
		return nil
	}
	if err := vfs.SyncFile(l.env.FS, l.pathOf(metadataFileName)); err != nil {
		return err
	}
	l.topicIDIsDurable = true
	return l.env.FS.SyncDir(l.path)
}

// secureBeforeFirstRoll syncs the names of a new log that may roll before its
// first sync, since the append that rolls it will not. If a power cut took only
// its first segment, recovery would take that for the work of retention.
func (l *Log) secureBeforeFirstRoll() error {
	if l.SyncedEnd().Offset > 0 || l.Size() < max(l.Config().SegmentBytes/16, minSkippedBytes) {
		return nil
	}
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if err := l.Err(); err != nil {
		return err
	}
	return l.secureTopicID()
}

// everSynced reports whether the log may hold a record that was synced, or
// has held one whose offset must not be used again.
func (listed listing) everSynced(from Checkpoint) bool {
	_, hasEpochs := listed.sizes[epochFileName]
	if !listed.hasRecords {
		return hasEpochs && len(listed.bases) > 0 && listed.bases[len(listed.bases)-1] > 0
	}
	return hasEpochs || from.Clean || from.RecoveryPoint > 0
}

// HoldsRecords reports whether any segment of the log at path has a byte in it.
func HoldsRecords(disk vfs.FS, path string) (bool, error) {
	listed, err := (&Log{env: Env{FS: disk}, path: path}).list()
	return listed.hasRecords, err
}
