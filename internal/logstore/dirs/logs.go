package dirs

import (
	"errors"
	"io/fs"
	"maps"
	"strings"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// Log returns a partition's log, or nil if none is stored. That of a failed
// directory is out of service.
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

// withName runs do while nobody else creates or retires a log for tp, or for a
// name that differs only in case: on some filesystems that is the same directory.
func (m *Manager) withName(tp kafka.TopicPartition, do func() error) error {
	if err := m.enter(); err != nil {
		return err
	}
	defer m.workers.Done()

	tp.Topic = strings.ToLower(tp.Topic)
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

// blame fails d if err is its disk's fault.
func (m *Manager) blame(d *directory, err error) error {
	if logstore.IsDiskError(err) {
		return m.fail(d, err)
	}
	return err
}

// Delete closes a partition's log and its future, if it has them, and durably
// frees its name. The files are removed in the background.
func (m *Manager) Delete(tp kafka.TopicPartition) error {
	return m.retireCurrent(tp, func(d *directory, tp kafka.TopicPartition, log *logstore.Log) error {
		log.Discard()
		return m.moveToTrash(d, tp, tp.String())
	})
}

// SetAside is Delete, but keeps the log's files under a name that ends in "-stray".
func (m *Manager) SetAside(tp kafka.TopicPartition) error {
	return m.retireCurrent(tp, m.closeAndSetAside)
}

// disposal takes a log out of its directory.
type disposal func(*directory, kafka.TopicPartition, *logstore.Log) error

func (m *Manager) closeAndSetAside(d *directory, tp kafka.TopicPartition, log *logstore.Log) error {
	if err := log.Close(); err != nil {
		return m.fail(d, err)
	}
	return m.setAside(d, tp, tp.String())
}

func (m *Manager) retireCurrent(tp kafka.TopicPartition, dispose disposal) error {
	return m.withName(tp, func() error {
		if d, _ := m.find(tp); d != nil {
			return m.retire(d, tp, dispose)
		}
		return nil
	})
}

// retire needs the partition's name.
func (m *Manager) retire(d *directory, tp kafka.TopicPartition, dispose disposal) error {
	m.mu.Lock()
	log := d.logs[tp]
	m.mu.Unlock()
	err := errors.Join(m.dropFuture(tp), dispose(d, tp, log))
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(d.logs, tp)
	d.roster = nil
	return err
}

func (m *Manager) setAside(d *directory, tp kafka.TopicPartition, name string) error {
	stray := taggedName(tp, kafka.NewUUID(), straySuffix)
	err := m.rename(d, name, stray)
	if err == nil {
		m.logger.Warn("set a log aside; remove it by hand if it is not needed", zap.Stringer("partition", tp), zap.String("path", d.join(stray)))
	}
	return err
}

func (m *Manager) moveToTrash(d *directory, tp kafka.TopicPartition, name string) error {
	if _, err := m.fs.Stat(d.join(name)); errors.Is(err, fs.ErrNotExist) {
		return m.verify(d) // A promotion that failed midway has taken it.
	}
	deleted := taggedName(tp, kafka.NewUUID(), deleteSuffix)
	err := m.rename(d, name, deleted)
	if err == nil {
		m.trash.add(d.join(deleted))
	}
	return err
}

// rename is durable before any file goes, or a crash could bring back half a log.
func (m *Manager) rename(d *directory, from, to string) error {
	if err := m.failure(d); err != nil {
		return err
	}
	err := m.fs.Rename(d.join(from), d.join(to))
	if err == nil {
		err = m.fs.SyncDir(d.path)
	}
	if err != nil {
		return m.fail(d, err)
	}
	return nil
}
