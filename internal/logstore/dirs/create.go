package dirs

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/topicconfig"
)

// Create makes an empty log in the preferred directory, or else the working one
// that has the fewest. It fails with fs.ErrExist if the partition has a log
// already, be it in a failed directory. See also Incomplete.
func (m *Manager) Create(tp kafka.TopicPartition, id kafka.UUID, cfg *topicconfig.Config) (*logstore.Log, error) {
	return m.NewBatch().Create(tp, id, cfg)
}

// Batch creates logs that are wanted at one moment, and checks only once that a
// directory is still the one that was claimed. It is safe for concurrent use.
type Batch struct {
	m        *Manager
	verified sync.Map // of *directory
}

// NewBatch returns a Batch, which is not to be kept for later.
func (m *Manager) NewBatch() *Batch { return &Batch{m: m} }

func (b *Batch) verify(d *directory) error {
	if _, done := b.verified.Load(d); done {
		return b.m.failure(d)
	}
	err := b.m.verify(d)
	if err == nil {
		b.verified.Store(d, true)
	}
	return err
}

// Create is Manager.Create.
func (b *Batch) Create(tp kafka.TopicPartition, id kafka.UUID, cfg *topicconfig.Config) (log *logstore.Log, err error) {
	m := b.m
	if parsed, ok := parseLogName(tp.String()); !ok || parsed != tp || tp == kafkaMetadataLog {
		return nil, kafka.Errorf(kerr.InvalidTopicException, "%q cannot be the name of a log", tp)
	}
	err = m.withName(tp, func() error {
		if m.Log(tp) != nil {
			return kafka.Errorf(kerr.KafkaStorageError, "creating the log of %s: %w", tp, fs.ErrExist)
		}
		d, err := m.reservePlace(tp)
		if err != nil {
			return err
		}
		log, err = b.createIn(d, tp, tp.String(), id, cfg)

		m.mu.Lock()
		defer m.mu.Unlock()
		d.creating--
		if err != nil {
			return kafka.Errorf(kerr.KafkaStorageError, "creating the log of %s: %w", tp, err)
		}
		d.enter(tp, log)
		return nil
	})
	return log, err
}

func (b *Batch) createIn(d *directory, tp kafka.TopicPartition, name string, id kafka.UUID, cfg *topicconfig.Config) (*logstore.Log, error) {
	m := b.m
	// A log in a replaced directory would keep the next start from taking it.
	if err := b.verify(d); err != nil {
		return nil, err
	}
	// What is in the way is not ours to clean up. On a filesystem that ignores
	// case, it may be another topic's log.
	path := d.join(name)
	if _, err := m.fs.Stat(path); err == nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, m.blame(d, err)
	}
	if err := m.forgetCheckpoints(d, tp); err != nil {
		return nil, err
	}
	log, err := logstore.Create(m.env(d), path, id, cfg)
	if err != nil {
		// A second attempt may choose another directory, so nothing may stay here.
		if _, statErr := m.fs.Stat(path); statErr == nil {
			_ = m.moveToTrash(d, tp, name) // A failure is its directory's, and reported as that.
		}
		return nil, m.blame(d, err)
	}
	return log, nil
}
