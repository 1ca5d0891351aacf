package dirs

import (
	"cmp"
	"errors"
	"path/filepath"
	"time"

	"go.uber.org/zap"

	"highwater/internal/logstore"
	"highwater/internal/wait"
)

const (
	maintenanceInterval       = time.Second
	defaultCheckpointInterval = time.Minute
	defaultRetentionInterval  = 5 * time.Minute
)

// startBackground starts one goroutine for each chore, so that none waits
// behind another, however many logs there are.
func (m *Manager) startBackground() {
	for _, d := range m.all { // Each on its own, since a failing disk may hang.
		m.every(verifyInterval, func() { _ = m.verify(d) })
	}
	if len(m.logDirs) == 0 {
		return
	}
	bins := map[*directory]*queue[string]{}
	for _, d := range m.logDirs {
		bin := newQueue[string]()
		bins[d] = bin
		m.workers.Go(func() { bin.serve(m.closing, m.removeTrash) })
	}
	m.workers.Go(func() {
		m.trash.serve(m.closing, func(path string) { bins[m.planned(filepath.Dir(path))].add(path) })
	})
	m.workers.Go(func() { m.casualties.serve(m.closing, m.clearAway) })
	for _, d := range m.logDirs {
		m.workers.Go(func() { d.rolled.serve(m.closing, m.syncRolled) })
		m.workers.Go(func() { d.doubted.serve(m.closing, m.checkDoubts) })
		m.every(maintenanceInterval, func() { m.maintain(d) })
		m.every(cmp.Or(m.settings.RetentionInterval, defaultRetentionInterval), func() { m.applyRetention(d) })
		m.every(cmp.Or(m.settings.CheckpointInterval, defaultCheckpointInterval), func() {
			_ = m.checkpoint(d, recoveryPoints, logStarts) // A failure is its directory's, and reported as that.
		})
	}
}

// every does a chore in the background, until Close.
func (m *Manager) every(interval time.Duration, chore func()) {
	m.workers.Go(func() { wait.Every(m.closing, interval, chore) })
}

func (m *Manager) applyRetention(d *directory) {
	for _, log := range m.logsIn(d) {
		if m.closing.Err() == nil && log.Err() == nil {
			m.noteChoreError(log, log.ApplyRetention(time.Now()))
		}
	}
}

func (m *Manager) syncRolled(log *logstore.Log) { m.noteChoreError(log, log.Sync()) }

func (m *Manager) checkDoubts(log *logstore.Log) { m.noteChoreError(log, log.CheckDoubts(m.closing)) }

// noteChoreError only logs: a log reports its own I/O failures, and one that was
// deleted meanwhile has not failed.
func (m *Manager) noteChoreError(log *logstore.Log, err error) {
	if err != nil && !errors.Is(err, logstore.ErrClosed) {
		m.logger.Error("background work on a log failed", zap.String("path", log.Path()), zap.Error(err))
	}
}

func (m *Manager) removeTrash(path string) {
	if err := m.fs.RemoveAll(path); err != nil {
		m.logger.Warn("cannot remove a deleted log; the next start tries again", zap.String("path", path), zap.Error(err))
		_ = m.blame(m.planned(filepath.Dir(path)), err)
	}
}
