package dirs

import (
	"errors"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// future is a copy of a log that is being built in another directory, to take
// its place.
type future struct {
	log            *logstore.Log
	id             kafka.UUID // ends its name
	resumeCleaning func()     // of the current log
}

// Future returns a partition's future log, or nil if it is not being moved.
func (m *Manager) Future(tp kafka.TopicPartition) *logstore.Log {
	if _, f := m.findFuture(tp); f != nil {
		return f.log
	}
	return nil
}

// Futures returns every future log, in a map of the caller's own.
func (m *Manager) Futures() map[kafka.TopicPartition]*logstore.Log {
	m.mu.Lock()
	defer m.mu.Unlock()
	logs := map[kafka.TopicPartition]*logstore.Log{}
	for _, d := range m.logDirs {
		for tp, f := range d.futures {
			logs[tp] = f.log
		}
	}
	return logs
}

func (m *Manager) findFuture(tp kafka.TopicPartition) (*directory, *future) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.futureLocked(tp)
}

func (m *Manager) futureLocked(tp kafka.TopicPartition) (*directory, *future) {
	for _, d := range m.logDirs {
		if f := d.futures[tp]; f != nil {
			return d, f
		}
	}
	return nil, nil
}

// CreateFuture makes an empty future log in dir, in place of any other. While a
// partition has one, neither log is compacted, and the future has no retention.
func (m *Manager) CreateFuture(tp kafka.TopicPartition, dir string) (log *logstore.Log, err error) {
	target, err := m.working(dir)
	if err == nil {
		err = target.checkRoom(logstore.ForRecords)
	}
	if err != nil {
		return nil, err
	}
	err = m.withName(tp, func() error {
		switch source, current := m.find(tp); {
		case current == nil:
			return kafka.Errorf(kerr.ReplicaNotAvailable, "there is no log of %s to move", tp)
		case current.Err() != nil:
			return current.Err()
		case source == target:
			return kafka.Errorf(kerr.InvalidRequest, "%s is in %s already", tp, target.path)
		default:
			log, err = m.createFuture(target, tp, current)
			return err
		}
	})
	return log, err
}

func (m *Manager) createFuture(d *directory, tp kafka.TopicPartition, current *logstore.Log) (*logstore.Log, error) {
	if err := m.dropFuture(tp); err != nil {
		return nil, err
	}
	id := newFutureID(tp)
	log, err := m.NewBatch().createIn(d, tp, taggedName(tp, id, futureSuffix), current.TopicID(), current.Config())
	if err != nil {
		return nil, err
	}
	m.enterFuture(d, tp, &future{log: log, id: id, resumeCleaning: current.PauseCleaning()})
	// The checkpoints keep the whole name, which the future's own may not.
	if err := errors.Join(m.checkpoint(d, allCheckpoints...), current.Err()); err != nil {
		return nil, errors.Join(err, m.dropFuture(tp))
	}
	return log, nil
}

func (m *Manager) enterFuture(d *directory, tp kafka.TopicPartition, f *future) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d.futures[tp], d.roster = f, nil
}

// DeleteFuture closes and removes a partition's future log, if it has one.
func (m *Manager) DeleteFuture(tp kafka.TopicPartition) error {
	return m.withName(tp, func() error { return m.dropFuture(tp) })
}

// dropFuture needs the partition's name.
func (m *Manager) dropFuture(tp kafka.TopicPartition) error {
	d, f := m.findFuture(tp)
	if f == nil {
		return nil
	}
	f.log.Discard()
	defer f.resumeCleaning()
	defer m.forgetFuture(d, tp)
	if m.failure(d) != nil {
		return nil
	}
	return m.moveToTrash(d, tp, filepath.Base(f.log.Path()))
}

func (m *Manager) forgetFuture(d *directory, tp kafka.TopicPartition) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(d.futures, tp)
	d.roster = nil
}
