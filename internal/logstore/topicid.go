package logstore

import (
	"errors"
	"path/filepath"
	"strings"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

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

func (l *Log) loadTopicID(everSynced bool) error {
	path := l.pathOf(metadataFileName)
	data, err := vfs.ReadFile(l.env.FS, path)
	if ignoreMissing(err) != nil {
		return err
	}
	l.topicID, err = parseTopicID(data)
	switch {
	case err == nil:
		return nil
	case everSynced:
		return &DamageError{Path: path, Reason: err.Error()}
	default:
		return ErrIncomplete
	}
}

// ReadTopicID returns the topic id of the log at path, without opening it.
func ReadTopicID(disk vfs.FS, path string) (kafka.UUID, error) {
	data, err := vfs.ReadFile(disk, filepath.Join(path, metadataFileName))
	if err != nil {
		return kafka.UUID{}, err
	}
	return parseTopicID(data)
}

func parseTopicID(data []byte) (kafka.UUID, error) {
	text, ok := strings.CutPrefix(string(data), metadataPrefix)
	if !ok {
		return kafka.UUID{}, errors.New("it does not hold a topic id in version 0")
	}
	return kafka.ParseUUID(strings.TrimSpace(text))
}
