package logstore

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const (
	logSuffix         = ".log"
	offsetIndexSuffix = ".index"
	timeIndexSuffix   = ".timeindex"
	abortIndexSuffix  = ".txnindex"
	snapshotSuffix    = ".snapshot"
	offsetDigits      = 20

	epochFileName    = "leader-epoch-checkpoint"
	metadataFileName = "partition.metadata"
	metadataPrefix   = "version: 0\ntopic_id: "
)

func (l *Log) pathOf(name string) string { return filepath.Join(l.path, name) }

func (l *Log) pathAt(offset kafka.Offset, suffix string) string {
	return l.pathOf(nameAt(offset, suffix))
}

func nameAt(offset kafka.Offset, suffix string) string {
	return fmt.Sprintf("%0*d%s", offsetDigits, offset, suffix)
}

// parseName is the inverse of nameAt.
func parseName(name string) (offset kafka.Offset, suffix string, ok bool) {
	if len(name) <= offsetDigits {
		return 0, "", false
	}
	number, err := strconv.ParseUint(name[:offsetDigits], 10, 63)
	return kafka.Offset(number), name[offsetDigits:], err == nil
}

// writeFile replaces a file's contents, neither atomically nor durably. That
// is enough for files that are checked before use.
func writeFile(disk vfs.FS, path string, data []byte) error {
	f, err := disk.Create(path)
	if err != nil {
		return err
	}
	if len(data) > 0 {
		_, err = f.WriteAt(data, 0)
	}
	return errors.Join(err, f.Close())
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
