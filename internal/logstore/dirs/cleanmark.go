package dirs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

const cleanMarkFile = ".kafka_cleanshutdown"

// cleanMark says that all in a directory was synced when the broker stopped.
type cleanMark struct {
	present     bool
	brokerEpoch int64
	// only lists the directories that got the mark, if others had failed.
	only      []kafka.UUID
	checksums map[checkpointFile]uint32
}

// markFields is the file: Kafka's, with two fields of our own.
type markFields struct {
	Version     *int                      `json:"version"`
	BrokerEpoch *int64                    `json:"brokerEpoch"`
	Only        []kafka.UUID              `json:"onlyDirectories,omitempty"`
	Checksums   map[checkpointFile]uint32 `json:"checkpointChecksums,omitempty"`
}

func parseCleanMark(data []byte) (cleanMark, error) {
	var fields markFields
	if err := json.Unmarshal(data, &fields); err != nil {
		return cleanMark{}, err
	}
	if fields.Version == nil || *fields.Version != 0 || fields.BrokerEpoch == nil {
		return cleanMark{}, errors.New("it is not a version 0 mark with a broker epoch")
	}
	return cleanMark{present: true, brokerEpoch: *fields.BrokerEpoch, only: fields.Only, checksums: fields.Checksums}, nil
}

// Excuse says that the cluster knows the replicas of these failed directories,
// as Offline named them, to be offline. The stop can then be clean for the rest.
func (m *Manager) Excuse(offline []kafka.UUID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.logDirs {
		d.excused = d.failure != nil && (d.identity.id.IsZero() || slices.Contains(offline, d.identity.id))
	}
}

// Disown keeps the coming stop from vouching for the logs to the cluster, whose
// idea of where they are is wrong. They still need no recovery.
func (m *Manager) Disown() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.disowned = true
}

func (m *Manager) markClean(brokerEpoch int64) error {
	fields, err := m.nextMark(brokerEpoch)
	if err != nil {
		return err
	}
	return m.eachWorkingDir(func(d *directory) error {
		own := fields
		own.Checksums = d.checkpointChecksums()
		data, err := json.Marshal(own)
		if err != nil {
			return err
		}
		if err := vfs.ReplaceFile(m.fs, d.join(cleanMarkFile), data); err != nil {
			return fmt.Errorf("marking %s clean: %w", d.path, err)
		}
		return nil
	})
}

func (m *Manager) nextMark(brokerEpoch int64) (markFields, error) {
	for _, d := range m.all {
		_ = m.verify(d) // It may have vanished since the last look.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case m.disowned:
		brokerEpoch = kafka.NoBrokerEpoch
	case brokerEpoch == kafka.NoBrokerEpoch:
		brokerEpoch = m.cleanEpoch
	}
	fields := markFields{Version: new(0), BrokerEpoch: &brokerEpoch}
	for _, d := range m.logDirs {
		if d.failure == nil {
			fields.Only = append(fields.Only, d.identity.id)
		} else if !d.excused {
			return fields, d.failure
		}
	}
	if len(fields.Only) == len(m.logDirs) {
		fields.Only = nil
	}
	return fields, m.fatal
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
// stopped cleanly and its directories have every log that they had then.
// Otherwise it is -1. It says nothing of directories that are new or have
// failed, or had failed then: the cluster knows which replicas those held.
func (m *Manager) CleanEpoch() int64 { return m.cleanEpoch }

func (m *Manager) findCleanEpoch() int64 {
	vouching := slices.DeleteFunc(slices.Clone(m.logDirs), func(d *directory) bool { return d.fresh || d.failure != nil })
	newest := cleanMark{brokerEpoch: kafka.NoBrokerEpoch}
	found := map[kafka.TopicPartition]bool{}
	for _, d := range vouching {
		if d.cleanMark.present && d.cleanMark.brokerEpoch > newest.brokerEpoch {
			newest = d.cleanMark
		}
		for _, tp := range d.found {
			found[tp] = true
		}
	}
	for _, d := range vouching {
		if newest.only != nil && !slices.Contains(newest.only, d.identity.id) {
			continue
		}
		if !d.cleanMark.present || d.cleanMark.brokerEpoch != newest.brokerEpoch {
			return kafka.NoBrokerEpoch
		}
		for tp := range d.stored[recoveryPoints] {
			if !found[tp] {
				m.logger.Warn("a log has gone missing since the last stop, which therefore counts as unclean", zap.String("path", d.join(tp.String())))
				return kafka.NoBrokerEpoch
			}
		}
	}
	return newest.brokerEpoch
}
