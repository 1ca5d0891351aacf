package logstore

import (
	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// listing is the contents of a log's directory.
type listing struct {
	sizes            map[string]int64
	bases, snapshots []kafka.Offset // ascending
	hasRecords       bool
	orphanAborts     abortList // from the .txnindex files that had no segment
}

func (l *Log) list() (listing, error) {
	entries, err := l.env.FS.List(l.path)
	listed := listing{sizes: make(map[string]int64, len(entries))}
	for _, e := range entries {
		listed.sizes[e.Name] = e.Size
		switch offset, suffix, ok := parseName(e.Name); {
		case ok && suffix == logSuffix:
			listed.bases = append(listed.bases, offset)
			listed.hasRecords = listed.hasRecords || e.Size > 0
		case ok && suffix == snapshotSuffix:
			listed.snapshots = append(listed.snapshots, offset)
		}
	}
	return listed, err
}

// HoldsRecords reports whether any segment of the log at path has a byte in it.
func HoldsRecords(disk vfs.FS, path string) (bool, error) {
	listed, err := (&Log{env: Env{FS: disk}, path: path}).list()
	return listed.hasRecords, err
}
