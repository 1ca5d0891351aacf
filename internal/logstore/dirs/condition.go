package dirs

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/diskwatch"
	"highwater/internal/vfs"
)

// ErrHung says that a directory's disk has stopped answering. It travels as
// KAFKA_STORAGE_ERROR.
var ErrHung = errors.New("the disk does not answer")

// fullRetentionInterval is how soon a full directory loses what it may.
const fullRetentionInterval = 2 * time.Second

// Conditions says how each directory that has not failed is doing, by its path.
func (m *Manager) Conditions() map[string]diskwatch.Condition {
	all := map[string]diskwatch.Condition{}
	for _, d := range m.all {
		if m.failure(d) == nil {
			all[d.path] = d.watch.Condition()
		}
	}
	return all
}

// ConditionOf says how a log's directory is doing. It takes no lock.
func (m *Manager) ConditionOf(log *logstore.Log) diskwatch.Condition {
	if d := m.watch.DirOf(log.Path()); d != nil {
		return d.Condition()
	}
	return diskwatch.Condition{}
}

// NextConditionChange returns a channel that closes when a directory next
// becomes full or hung, or ceases to be.
func (m *Manager) NextConditionChange() <-chan struct{} { return m.watch.NextChange() }

// AnsweringLogs is Logs, without those of a disk that is hung.
func (m *Manager) AnsweringLogs() map[kafka.TopicPartition]*logstore.Log {
	var answering []*directory
	for _, d := range m.logDirs {
		if !d.watch.Condition().Hung {
			answering = append(answering, d)
		}
	}
	return m.logsIn(answering...)
}

// loadPatiently is loadAll, in which a write waits for room: a log cannot be
// left half recovered.
func (m *Manager) loadPatiently() error {
	loading, done := context.WithCancel(m.closing)
	defer done()
	m.watch.WaitForRoom(loading)
	return m.loadAll()
}

// startWatching precedes the first write of a record.
func (m *Manager) startWatching() {
	if m.settings.Disks.HungAfter == 0 {
		return
	}
	m.every(diskwatch.TickInterval, m.watch.Tick)
	for _, d := range m.all {
		m.tend(d)
		m.every(verifyInterval, func() { m.tend(d) })
		m.every(fullRetentionInterval, func() {
			if d.watch.Condition().Full {
				m.applyRetention(d)
			}
		})
	}
}

func (m *Manager) tend(d *directory) {
	if m.failure(d) != nil {
		return
	}
	// If the directory has vanished, verify says so more plainly.
	if err := d.watch.Tend(); err != nil && m.verify(d) == nil {
		_ = m.blame(d, err)
	}
}

// HasPlace reports whether a new log can be expected to be made at once.
func (m *Manager) HasPlace() bool {
	best := unusable
	for _, d := range m.logDirs {
		best = min(best, d.unfitness())
	}
	return best == roomy || best == full
}

// How a directory does as a place for a new log, from the best to the worst.
const (
	roomy = iota
	stalled
	full
	unusable
)

// unfitness ranks a directory as a place for a new log.
func (d *directory) unfitness() int {
	switch c := d.watch.Condition(); {
	case d.checkRoom(logstore.ForCoordination) != nil:
		return unusable
	case c.Full:
		return full
	case c.Stalled > 0:
		return stalled
	}
	return roomy
}

// checkRoom says why d can take no new log now, if it cannot.
func (d *directory) checkRoom(need logstore.Need) error {
	switch c := d.watch.Condition(); {
	case c.Hung:
		return d.passing(ErrHung)
	case c.Exhausted, c.Full && need == logstore.ForRecords:
		return d.passing(logstore.ErrNoRoom)
	}
	return nil
}

func (d *directory) passing(cause error) error {
	return kafka.Errorf(kerr.KafkaStorageError, "log directory %s: %w", d.path, cause)
}

// IsPassing reports whether err comes of a full or a hung disk, and so may end.
func IsPassing(err error) bool {
	return errors.Is(err, logstore.ErrNoRoom) || errors.Is(err, ErrHung) || vfs.NoSpace(err)
}
