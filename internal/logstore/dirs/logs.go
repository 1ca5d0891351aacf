package dirs

import (
	"errors"
	"io/fs"
	"maps"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/topicconfig"
)

// Log returns a partition's log, or nil if none is stored.
func (m *Manager) Log(tp kafka.TopicPartition) *logstore.Log {
	_, log := m.find(tp)
	return log
}

// Logs returns every log, in a map of the caller's own.
func (m *Manager) Logs() map[kafka.TopicPartition]*logstore.Log { return m.logsIn(m.logDirs...) }

func (m *Manager) logsIn(directories ...*directory) map[kafka.TopicPartition]*logstore.Log {
	m.mu.Lock()
	defer m.mu.Unlock()
	logs := map[kafka.TopicPartition]*logstore.Log{}
	for _, d := range directories {
		maps.Copy(logs, d.logs)
	}
	return logs
}

func (m *Manager) find(tp kafka.TopicPartition) (*directory, *logstore.Log) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, d := range m.logDirs {
		if log := d.logs[tp]; log != nil {
			return d, log
		}
	}
	return nil, nil
}

// withName runs do while nobody else creates or retires a log for tp.
func (m *Manager) withName(tp kafka.TopicPartition, do func() error) error {
	if err := m.enter(); err != nil {
		return err
	}
	defer m.workers.Done()

	m.mu.Lock()
	before, done := m.busy[tp], make(chan struct{})
	m.busy[tp] = done
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		if close(done); m.busy[tp] == done {
			delete(m.busy, tp)
		}
	}()
	if before != nil {
		<-before
	}
	return do()
}

// Create makes an empty log in the directory that has the fewest. It fails
// with fs.ErrExist if the partition has a log already.
func (m *Manager) Create(tp kafka.TopicPartition, id kafka.UUID, cfg *topicconfig.Config) (log *logstore.Log, err error) {
	if parsed, ok := parseLogName(tp.String()); !ok || parsed != tp || tp == kafkaMetadataLog {
		return nil, kafka.Errorf(kerr.InvalidTopicException, "%q cannot be the name of a log", tp)
	}
	err = m.withName(tp, func() error {
		if m.Log(tp) != nil {
			return kafka.Errorf(kerr.KafkaStorageError, "creating the log of %s: %w", tp, fs.ErrExist)
		}
		d, err := m.reservePlace()
		if err != nil {
			return err
		}
		log, err = m.createIn(d, tp, id, cfg)

		m.mu.Lock()
		defer m.mu.Unlock()
		d.creating--
		if err != nil {
			return kafka.Errorf(kerr.KafkaStorageError, "creating the log of %s: %w", tp, err)
		}
		d.logs[tp] = log
		return nil
	})
	return log, err
}

// reservePlace chooses a new log's directory. After a failure it has none to
// offer: the failed directory may hold that partition, and an empty second
// copy must not take its place.
func (m *Manager) reservePlace() (*directory, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var best *directory
	for _, d := range m.logDirs {
		if d.failure != nil {
			return nil, d.failure
		}
		if best == nil || len(d.logs)+d.creating < len(best.logs)+best.creating {
			best = d
		}
	}
	if best == nil {
		return nil, kafka.Errorf(kerr.KafkaStorageError, "this node has no log directory")
	}
	best.creating++
	return best, nil
}

func (m *Manager) createIn(d *directory, tp kafka.TopicPartition, id kafka.UUID, cfg *topicconfig.Config) (*logstore.Log, error) {
	// What is in the way is not ours to clean up. On a filesystem that ignores
	// case, it may be another topic's log.
	path := d.join(tp.String())
	if _, err := m.fs.Stat(path); err == nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := m.forgetCheckpoints(d, tp); err != nil {
		return nil, err
	}
	log, err := logstore.Create(m.env(d), path, id, cfg)
	if err != nil {
		// A second attempt may choose another directory, so nothing may stay here.
		if _, statErr := m.fs.Stat(path); !errors.Is(statErr, fs.ErrNotExist) {
			_ = m.moveToTrash(d, tp) // A failure is reported through Failed.
		}
	}
	return log, err
}

// Delete closes a partition's log, if it has one, and durably frees its name.
// The files are removed in the background.
func (m *Manager) Delete(tp kafka.TopicPartition) error {
	return m.retire(tp, func(d *directory, log *logstore.Log) error {
		log.Discard()
		return m.moveToTrash(d, tp)
	})
}

// SetAside is Delete, but keeps the files under a name that ends in "-stray".
func (m *Manager) SetAside(tp kafka.TopicPartition) error {
	return m.retire(tp, func(d *directory, log *logstore.Log) error {
		if err := log.Close(); err != nil {
			return m.fail(d, err)
		}
		path, err := m.rename(d, tp, straySuffix)
		if err == nil {
			m.logger.Warn("set a log aside; remove it by hand if it is not needed", zap.Stringer("partition", tp), zap.String("path", path))
		}
		return err
	})
}

func (m *Manager) retire(tp kafka.TopicPartition, dispose func(*directory, *logstore.Log) error) error {
	return m.withName(tp, func() error {
		d, log := m.find(tp)
		if log == nil {
			return nil
		}
		err := dispose(d, log)
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(d.logs, tp)
		return err
	})
}

func (m *Manager) moveToTrash(d *directory, tp kafka.TopicPartition) error {
	path, err := m.rename(d, tp, deleteSuffix)
	if err == nil {
		m.trash.add(path)
	}
	return err
}

// rename is durable before any file goes, or a crash could bring back half a log.
func (m *Manager) rename(d *directory, tp kafka.TopicPartition, suffix string) (path string, err error) {
	if err := m.failure(d); err != nil {
		return "", err
	}
	path = d.join(retiredName(tp, suffix))
	if err = m.fs.Rename(d.join(tp.String()), path); err == nil {
		err = m.fs.SyncDir(d.path)
	}
	if err != nil {
		return "", m.fail(d, err)
	}
	return path, nil
}
