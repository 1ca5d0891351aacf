package logstore

import (
	"errors"
	"fmt"
	"strconv"

	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// The file is sealed, and holds Purged. Only a compacted log has it.
const (
	purgedFileName = "highwater-purged-offset"
	purgedVersion  = 0
)

// Purged returns the offset below which the log may lack tombstones and markers,
// because it dropped them or was copied from a log that had. Another log that
// ends below it cannot be completed from this one.
func (l *Log) Purged() kafka.Offset { return kafka.Offset(l.purged.Load()) }

// RaisePurged durably raises Purged. Call it before the log comes to lack them.
func (l *Log) RaisePurged(to kafka.Offset) error {
	if to <= l.Purged() {
		return nil
	}
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	if err := l.Err(); err != nil || to <= l.Purged() {
		return err
	}
	return l.failOn(l.savePurged(to))
}

func (l *Log) savePurged(offset kafka.Offset) error {
	err := vfs.ReplaceFile(l.env.FS, l.pathOf(purgedFileName), format.Seal(purgedVersion, fmt.Sprint(int64(offset))))
	if err == nil {
		l.purged.Store(int64(offset))
	}
	return err
}

// loadPurged changes nothing, so it can come before recovery.
func (l *Log) loadPurged(listed listing) (damaged bool, err error) {
	if _, exists := listed.sizes[purgedFileName]; !exists {
		return false, nil
	}
	path := l.pathOf(purgedFileName)
	data, err := vfs.ReadFile(l.env.FS, path)
	if err != nil {
		return false, err
	}
	line, err := format.Unseal(purgedVersion, data)
	if errors.Is(err, format.ErrUnknownVersion) {
		return false, fmt.Errorf("%s %w", path, err)
	}
	offset, err := strconv.ParseUint(line, 10, 63)
	if err == nil {
		l.purged.Store(int64(offset))
	}
	return err != nil, nil
}

// rebuildPurged takes the log's end. Too high an offset only has some replica
// copy the log afresh.
func (l *Log) rebuildPurged(end kafka.Offset) error {
	l.env.Logger.Warn("rebuilding a damaged file", zap.String("path", l.pathOf(purgedFileName)))
	return l.savePurged(end)
}
