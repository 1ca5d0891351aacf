package dirs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const cleanMarkFile = ".kafka_cleanshutdown"

// cleanMark says that all in a directory was synced when the broker stopped.
type cleanMark struct {
	present     bool
	brokerEpoch int64
}

func parseCleanMark(data []byte) (cleanMark, error) {
	var fields struct {
		Version     *int   `json:"version"`
		BrokerEpoch *int64 `json:"brokerEpoch"`
	}
	if err := json.Unmarshal(data, &fields); err != nil {
		return cleanMark{}, err
	}
	if fields.Version == nil || *fields.Version != 0 || fields.BrokerEpoch == nil {
		return cleanMark{}, errors.New("it is not a version 0 mark with a broker epoch")
	}
	return cleanMark{present: true, brokerEpoch: *fields.BrokerEpoch}, nil
}

func writeCleanMark(fsys vfs.FS, dir string, brokerEpoch int64) error {
	return vfs.ReplaceFile(fsys, filepath.Join(dir, cleanMarkFile), fmt.Appendf(nil, `{"version":0,"brokerEpoch":%d}`, brokerEpoch))
}

func removeCleanMark(fsys vfs.FS, dir string) error {
	switch err := fsys.Remove(filepath.Join(dir, cleanMarkFile)); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return fsys.SyncDir(dir)
}

// CleanEpoch returns the broker epoch at which the node last stopped, if it
// stopped cleanly and still has every log that it had then. Otherwise it is -1.
func (m *Manager) CleanEpoch() int64 { return m.cleanEpoch }

func (m *Manager) findCleanEpoch() int64 {
	epoch := kafka.NoBrokerEpoch
	found := map[kafka.TopicPartition]bool{}
	for i, d := range m.logDirs {
		if !d.cleanMark.present || i > 0 && d.cleanMark.brokerEpoch != epoch {
			return kafka.NoBrokerEpoch
		}
		epoch = d.cleanMark.brokerEpoch
		for _, tp := range d.found {
			found[tp] = true
		}
	}
	for _, d := range m.logDirs {
		for tp := range d.stored[recoveryPoints] {
			if !found[tp] {
				m.logger.Warn("a log has gone missing since the last stop, which therefore counts as unclean", zap.String("path", d.join(tp.String())))
				return kafka.NoBrokerEpoch
			}
		}
	}
	return epoch
}
