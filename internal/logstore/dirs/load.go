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
// A directory that cannot be loaded is left offline, if the node can do without it.
func (m *Manager) Load() error {
	m.lifecycle.Lock()
	defer m.lifecycle.Unlock()
	if m.closing.Err() != nil {
		return ErrNotOpen
	}
	if m.swapPhase(loading) != claimed {
		panic("dirs: Load was called twice")
	}

	if err := m.loadPatiently(); err != nil {
		return err
	}
	m.startWatching()
	m.startBackground()
	m.swapPhase(open)
	return nil
}

func (m *Manager) loadAll() error {
	// Every mark goes before any log is touched, so that a crash from here on
	// is unclean.
	if err := m.loadStep(func(d *directory) error { return removeCleanMark(m.fs, d.path) }); err != nil {
		return err
	}
	for _, d := range m.logDirs {
		m.finishPromotions(d)
	}
	if err := m.loadStep(m.loadLogs); err != nil {
		return err
	}
	for _, d := range m.logDirs {
		for _, name := range d.foundFutures {
			if m.failure(d) != nil {
				break
			}
			if err := m.survive(d, m.loadFuture(d, d.identifyFuture(name))); err != nil {
				return err
			}
		}
	}
	// Recovery may have left a log shorter than its stored high watermark.
	if err := m.loadStep(func(d *directory) error { return m.checkpoint(d, allCheckpoints...) }); err != nil {
		return err
	}
	// A deleted log may be the proof that a future in a failed directory is whole.
	if len(m.Offline()) == 0 {
		for _, d := range m.logDirs {
			m.trash.add(d.trash...)
		}
	}
	return m.fatalFailure()
}

func (m *Manager) loadStep(step func(*directory) error) error {
	return m.eachWorkingDir(func(d *directory) error { return m.survive(d, step(d)) })
}

func (m *Manager) swapPhase(next phase) (previous phase) {
	m.mu.Lock()
	defer m.mu.Unlock()
	previous, m.phase = m.phase, next
	return previous
}

func (m *Manager) loadLogs(d *directory) error {
	progress := m.beginRecovery(d)
	group, ctx := errgroup.WithContext(m.closing)
	if d.cleanMark.present {
		group.SetLimit(max(m.settings.RecoveryThreads, diskThreads))
	} else {
		group.SetLimit(max(m.settings.RecoveryThreads, 1))
	}
	for _, tp := range d.found {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ErrNotOpen
			}
			defer progress.countLog()
			return m.loadLog(d, tp)
		})
	}
	err := group.Wait()
	if err == nil {
		progress.finish()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	d.loaded = err == nil
	return err
}

// open opens the log that d holds under name, from tp's checkpoints.
func (m *Manager) open(d *directory, tp kafka.TopicPartition, name string, clean bool) (*logstore.Log, error) {
	from := d.checkpointOf(tp)
	from.Clean = clean
	return logstore.Open(m.env(d), d.join(name), from, m.settings.Defaults)
}

func (d *directory) checkpointOf(tp kafka.TopicPartition) logstore.Checkpoint {
	d.writing.Lock()
	defer d.writing.Unlock()
	return logstore.Checkpoint{
		RecoveryPoint: d.stored[recoveryPoints][tp],
		Start:         d.stored[logStarts][tp],
		HighWatermark: d.stored[highWatermarks][tp],
		Cleaned:       d.stored[cleanedOffsets][tp],
	}
}

func (m *Manager) loadLog(d *directory, tp kafka.TopicPartition) error {
	log, err := m.open(d, tp, tp.String(), d.cleanMark.present)
	if from := d.checkpointOf(tp); errors.Is(err, logstore.ErrIncomplete) && from.RecoveryPoint <= from.Start {
		return m.dropIncomplete(d, tp)
	}
	if err != nil {
		return fmt.Errorf("loading partition %s: %w", tp, err)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	d.enter(tp, log)
	return nil
}

// dropIncomplete takes away a log whose creation a crash seems to have cut short.
// The only proof that none of its records was synced is that certain files are
// missing, so records are never deleted on it.
func (m *Manager) dropIncomplete(d *directory, tp kafka.TopicPartition) error {
	switch holdsRecords, err := logstore.HoldsRecords(m.fs, d.join(tp.String())); {
	case err != nil:
		return err
	case holdsRecords:
		return m.setAside(d, tp, tp.String())
	default:
		return m.moveToTrash(d, tp, tp.String())
	}
}

func (m *Manager) env(d *directory) logstore.Env {
	return logstore.Env{
		FS:             m.fs,
		Handles:        m.handles,
		Logger:         m.logger,
		Parent:         &d.parent,
		Space:          d.watch,
		SyncSlots:      d.syncSlots,
		ProducerExpiry: m.settings.ProducerExpiry,
		ProducerIDs:    m.settings.ProducerIDs,
		OnFailure:      func(err error) { _ = m.fail(d, err) },
		OnRoll:         func(log *logstore.Log) { d.rolled.add(log) },
		OnDamage:       func(*logstore.Log) { m.faults.Store(struct{}{}) },
		OnDoubt:        func(log *logstore.Log) { d.doubted.add(log) },
		SaveCheckpoint: func(*logstore.Log) error { return m.checkpoint(d, allCheckpoints...) },
	}
}
