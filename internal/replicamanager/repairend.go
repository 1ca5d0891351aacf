package replicamanager

import (
	"context"
	"errors"
	"path/filepath"

	"go.uber.org/zap"
)

var errCopyEmptied = errors.New("its new copy had to start again")

// finishRepair puts a new copy that is whole in the damaged one's place.
func (m *Manager) finishRepair(ctx context.Context, rep *repair) {
	// Most of the syncing happens here, where no order waits for it.
	if rep.copy.Log.Sync() != nil || m.changes.LockContext(ctx) != nil {
		return // The next review sees why.
	}
	defer m.changes.Unlock()
	name := rep.Current.Name()
	if home, _ := m.Dirs.Home(name); m.repairs[name] != rep || m.backlogs[name] != nil || !rep.Whole() || home != rep.home {
		return // It was overtaken, by an order or by the end of a move.
	}
	r, _ := m.hosted.find(name)
	defer m.fetchers.Commit()
	m.fetchers.Unfollow(rep.Future)
	m.dropMove(name)
	delete(m.repairs, name) // From here on the copy is install's.
	var err error
	m.swapLogs(r, func() {
		err = m.install(rep)
		m.fitness.setRebuilding(name, false)
	}, func() {
		if err != nil {
			m.Logger.Error("cannot finish repairing a replica", zap.Stringer("partition", name), zap.Error(err))
		} else {
			m.repaired.Add(1)
			m.Logger.Info("repaired a damaged replica", zap.Stringer("partition", name))
		}
		m.resumeMove(r)
		m.follow(r)
	})
}

// install makes the new copy the replica's log, or removes it.
func (m *Manager) install(rep *repair) error {
	// What a move has copied from the old log may not fit the new one. It starts
	// again before the change, for the sake of a crash, and on the new log after it.
	restartMove := func() error {
		name := rep.Current.Name()
		if future := m.Dirs.Future(name); future != nil {
			return m.emptyFuture(name, filepath.Dir(future.Path()))
		}
		return nil
	}
	err := errCopyEmptied
	if rep.Future.Close(); rep.Whole() {
		err = restartMove()
	}
	if err != nil {
		return errors.Join(err, rep.copy.Discard())
	}
	if err := rep.Finish(rep.copy.Install); err != nil {
		return err
	}
	_ = restartMove() // A failure is its directory's, and reported as that.
	return nil
}
