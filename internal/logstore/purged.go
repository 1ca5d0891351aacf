package logstore

import (
	"fmt"
	"strconv"
	"strings"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// The file holds two lines: its version, and Purged. Only a compacted log has it.
const (
	purgedFileName = "highwater-purged-offset"
	purgedVersion  = "0\n"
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
	err := vfs.ReplaceFile(l.env.FS, l.pathOf(purgedFileName), fmt.Appendf(nil, "%s%d\n", purgedVersion, offset))
	if err == nil {
		l.purged.Store(int64(offset))
	}
	return err
}

// loadPurged replaces a damaged file by the log's end. Too high an offset only
// has some replica copy the log afresh.
func (l *Log) loadPurged(listed listing, end kafka.Offset) error {
	if _, exists := listed.sizes[purgedFileName]; !exists {
		return nil
	}
	path := l.pathOf(purgedFileName)
	data, err := vfs.ReadFile(l.env.FS, path)
	if err != nil {
		return err
	}
	text, known := strings.CutPrefix(string(data), purgedVersion)
	text, whole := strings.CutSuffix(text, "\n")
	offset, err := strconv.ParseUint(text, 10, 63)
	if err != nil || !known || !whole {
		l.env.Logger.Warn("rebuilding a damaged file", zap.String("path", path))
		return l.savePurged(end)
	}
	l.purged.Store(int64(offset))
	return nil
}
