package dirs

import (
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
)

// Load opens every log, recovering those of a directory that was not marked
// clean, and starts the background work. Call it once, and Close even if it fails.
func (m *Manager) Load() error {
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	if m.closing.Err() != nil {
		return ErrNotOpen
	}
	if m.swapPhase(loading) != claimed {
		panic("dirs: Load was called twice")
	}

	// Every mark goes before any log is touched, so that a crash from here on
	// is unclean.
	err := m.eachLogDir(func(d *directory) error {
		if err := removeCleanMark(m.fs, d.path); err != nil {
			return m.fail(d, err)
		}
		return nil
	})
	if err == nil {
		err = m.eachLogDir(m.loadLogs)
	}
	if err != nil {
		return err
	}
	m.startBackground()
	m.swapPhase(open)
	return nil
}

func (m *Manager) swapPhase(next phase) (previous phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	previous, m.phase = m.phase, next
	return previous
}

func (m *Manager) loadLogs(d *directory) error {
	group, ctx := errgroup.WithContext(m.closing)
	group.SetLimit(max(m.settings.RecoveryThreads, 1))
	for _, tp := range d.found {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ErrNotOpen
			}
			return m.loadLog(d, tp)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	m.trash.add(d.trash...)
	// Recovery may have left a log shorter than its stored high watermark.
	return m.checkpoint(d, allCheckpoints...)
}

func (m *Manager) loadLog(d *directory, tp kafka.TopicPartition) error {
	d.writing.Lock()
	from := logstore.Checkpoint{
		Clean:         d.cleanMark.present,
		RecoveryPoint: d.stored[recoveryPoints][tp],
		Start:         d.stored[logStarts][tp],
		HighWatermark: d.stored[highWatermarks][tp],
		Cleaned:       d.stored[cleanedOffsets][tp],
	}
	d.writing.Unlock()

	log, err := logstore.Open(m.env(d), d.join(tp.String()), from, m.settings.Defaults)
	if errors.Is(err, logstore.ErrIncomplete) && from.RecoveryPoint <= from.Start {
		// A crash cut its creation short, and it never had a record on disk.
		return m.moveToTrash(d, tp)
	}
	if err != nil {
		return fmt.Errorf("loading partition %s: %w", tp, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	d.logs[tp] = log
	return nil
}

func (m *Manager) env(d *directory) logstore.Env {
	return logstore.Env{
		FS:             m.fs,
		Handles:        m.handles,
		Logger:         m.logger,
		ProducerExpiry: m.settings.ProducerExpiry,
		OnFailure:      func(err error) { _ = m.fail(d, err) },
		OnRoll:         func(log *logstore.Log) { m.rolled.add(log) },
		SaveCheckpoint: func(*logstore.Log) error { return m.checkpoint(d, allCheckpoints...) },
	}
}
