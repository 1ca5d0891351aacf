package dirs

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/vfs"
)

// verifyInterval is how soon a directory that has vanished or been replaced is noticed.
const verifyInterval = 2 * time.Second

// Failed delivers the reason once the node cannot go on: its metadata directory
// has failed, or its last log directory.
func (m *Manager) Failed() <-chan error { return m.failed }

// NextFault returns a channel that closes when more logs have gone out of
// service. Their Err tells which.
func (m *Manager) NextFault() <-chan struct{} {
	_, next := m.faults.Watch()
	return next
}

// Offline returns an id for each log directory that has failed. It is
// kafka.LostDirectory for one that could not say its own.
func (m *Manager) Offline() (ids []kafka.UUID) {
	for _, d := range m.logDirs {
		if m.failure(d) == nil {
			continue
		}
		if id := d.identity.id; id.IsZero() {
			ids = append(ids, kafka.LostDirectory)
		} else {
			ids = append(ids, id)
		}
	}
	return ids
}

// Incomplete reports whether a directory failed before its logs were loaded. A
// log that seems not to exist may then be in it, and must not be created anew.
func (m *Manager) Incomplete() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.logDirs, func(d *directory) bool { return d.failure != nil && !d.loaded })
}

// fail takes d and its logs out of service until the next start, and returns the
// error for a client. It does not block. A lack of file descriptors or of room
// fails only what needed some.
func (m *Manager) fail(d *directory, cause error) error {
	defer m.faults.Store(struct{}{})
	if logstore.OutOfDescriptors(cause) {
		m.casualties.add(d)
		return kafka.Errorf(kerr.KafkaStorageError, "out of file descriptors: %w", cause)
	}
	if vfs.NoSpace(cause) {
		m.casualties.add(d)
		return d.passing(cause)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if d.failure != nil {
		return d.failure
	}
	d.failure = kafka.Errorf(kerr.KafkaStorageError, "log directory %s failed: %w", d.path, cause)
	for tp, log := range d.logs {
		log.Fail(d.failure)
		if _, f := m.futureLocked(tp); f != nil {
			f.log.Fail(d.failure)
		}
	}
	for _, f := range d.futures {
		f.log.Fail(d.failure)
	}
	m.casualties.add(d)

	working := slices.ContainsFunc(m.logDirs, func(d *directory) bool { return d.failure == nil })
	switch {
	case m.fatal != nil:
	case d.holdsRaft || !working:
		m.fatal = d.failure
		m.failed <- m.fatal
	default:
		m.logger.Error("a log directory has failed; its replicas are offline until it is repaired or replaced and the node restarted",
			zap.String("directory", d.path), zap.Error(cause))
	}
	return d.failure
}

func (m *Manager) failure(d *directory) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return d.failure
}

// fatalFailure returns what Failed delivers, or nil.
func (m *Manager) fatalFailure() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fatal
}

// survive fails d if there is a cause, and returns nil if the node can start
// without it.
func (m *Manager) survive(d *directory, cause error) error {
	if cause == nil || errors.Is(cause, ErrNotOpen) || errors.Is(cause, format.ErrUnknownVersion) ||
		logstore.OutOfDescriptors(cause) || vfs.NoSpace(cause) {
		return cause
	}
	_ = m.fail(d, cause)
	return m.fatalFailure()
}

// clearAway ends the moves that a fault has broken, and closes a failed
// directory's files. Its logs stay listed, so that none is created again.
func (m *Manager) clearAway(d *directory) {
	for tp, future := range m.Futures() {
		if current := m.Log(tp); future.Err() == nil && current != nil && current.Err() == nil {
			continue
		}
		_ = m.withName(tp, func() error { // A failure is its directory's, and reported as that.
			if m.Future(tp) != future {
				return nil
			}
			return m.dropFuture(tp)
		})
	}
	if m.failure(d) != nil {
		for _, log := range m.logsIn(d) {
			log.Discard()
		}
	}
}

// verify fails d unless its path still leads to the directory that was claimed.
// Open files would not tell: they take writes long after their names have gone.
func (m *Manager) verify(d *directory) error {
	if err := m.failure(d); err != nil {
		return err
	}
	if err := m.recognize(d); err != nil {
		return m.fail(d, err)
	}
	return nil
}

func (m *Manager) recognize(d *directory) error {
	data, err := vfs.ReadFile(m.fs, d.join(identityFile))
	if err != nil {
		return fmt.Errorf("it has vanished, been replaced or become unreadable: %w", err)
	}
	if found, err := parseIdentity(data); err != nil || found.id != d.identity.id {
		return fmt.Errorf("its %s has been replaced", identityFile)
	}
	// We hold the lock, so a directory that can be locked is another.
	switch lock, err := m.fs.Lock(d.path); {
	case err == nil:
		return errors.Join(errors.New("it has been replaced by a copy"), lock.Close())
	case !errors.Is(err, vfs.ErrLocked):
		return err
	}
	if d.holdsRaft {
		_, err = m.fs.Stat(d.join(RaftDirName))
	}
	return err
}
