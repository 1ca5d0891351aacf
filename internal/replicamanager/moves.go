package replicamanager

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"highwater/internal/fetcher"
	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/partition"
)

// Mover copies replicas between this broker's disks. See fetcher.Mover.
type Mover interface {
	Begin(*partition.Move)
	End(*partition.Move)
	Close()
}

func (m *Manager) startMover() {
	m.moves = map[kafka.TopicPartition]*partition.Move{}
	if m.NewMover != nil {
		m.mover = m.NewMover(&m.throttles.moves, m.finishMove)
	} else {
		m.mover = fetcher.NewMover(&m.throttles.moves, m.finishMove, m.Logger)
	}
}

// MoveReplica begins to move a replica to a log directory, in place of any
// earlier move. Naming the directory that holds it cancels that move. For a
// replica that is not here yet, it says where to put it.
func (m *Manager) MoveReplica(name kafka.TopicPartition, dir string) error {
	dir, err := m.Dirs.CheckDir(dir)
	if err != nil {
		return err
	}
	if err := kafka.ValidateTopicName(name.Topic); err != nil {
		return err
	}
	if settled, err := m.endMoveUnlessTo(name, dir); settled || err != nil {
		return err
	}
	// Either disk may hang, so no order waits for this.
	current := m.Dirs.Log(name)
	if home, _ := m.Dirs.Home(name); home == dir {
		err = m.Dirs.DeleteFuture(name)
	} else {
		_, err = m.Dirs.CreateFuture(name, dir)
	}
	if !m.takeUpFuture(name, current) {
		err = cmp.Or[error](m.Dirs.DeleteFuture(name), kerr.ReplicaNotAvailable)
		m.takeUpFuture(name, m.Dirs.Log(name)) // The end of a repair may have begun to feed it.
	}
	return err
}

// endMoveUnlessTo reports whether the replica is on its way to dir already.
func (m *Manager) endMoveUnlessTo(name kafka.TopicPartition, dir string) (bool, error) {
	m.changes.Lock()
	defer m.changes.Unlock()
	r, hosted := m.hosted.find(name)
	switch {
	case m.closed:
		return false, kerr.ReplicaNotAvailable
	case !hosted:
		m.Dirs.Prefer(name, dir)
		return false, kerr.ReplicaNotAvailable
	case r.Partition == nil:
		return false, kerr.KafkaStorageError
	case m.Dirs.ConditionOf(r.Log()).Hung:
		return false, errHung
	}
	if move := m.moves[name]; move != nil && filepath.Dir(move.Future.Log().Path()) == dir {
		return true, nil
	}
	if m.isSwapping(name) {
		return false, kerr.ReplicaNotAvailable
	}
	m.dropMove(name)
	return false, nil
}

// takeUpFuture makes a partition's move that of the future log which it has now,
// if any. It reports false if the log that this was made for has gone meanwhile.
func (m *Manager) takeUpFuture(name kafka.TopicPartition, current *logstore.Log) bool {
	m.changes.Lock()
	defer m.changes.Unlock()
	r, _ := m.hosted.find(name)
	if m.closed || r.Partition == nil || r.Log() != current || m.isSwapping(name) {
		return false
	}
	m.resumeMove(r)
	return true
}

// resumeMove has the mover feed the future log that r has, and no other.
func (m *Manager) resumeMove(r replica) {
	future := m.Dirs.Future(r.Name())
	if move := m.moves[r.Name()]; move != nil && move.Future.Log() == future {
		return
	}
	if m.dropMove(r.Name()); future != nil {
		m.beginMove(r, future)
	}
}

// resumeMoves takes up the moves that the last run left unfinished.
func (m *Manager) resumeMoves() {
	for name, future := range m.Dirs.Futures() {
		if r, _ := m.hosted.find(name); r.Partition != nil {
			m.beginMove(r, future)
		}
	}
}

func (m *Manager) beginMove(r replica, future *logstore.Log) {
	m.Logger.Info("moving a log", zap.String("from", r.Log().Path()), zap.String("to", future.Path()))
	future.SetConfig(r.topic.config)
	move := r.MoveTo(future)
	m.moves[r.Name()] = move
	m.mover.Begin(move)
}

// emptyFuture starts a partition's future log again in dir, or removes it.
func (m *Manager) emptyFuture(name kafka.TopicPartition, dir string) error {
	if _, err := m.Dirs.CreateFuture(name, dir); err != nil {
		m.Logger.Warn("giving up the move of a log", zap.Stringer("partition", name), zap.Error(err))
		return m.Dirs.DeleteFuture(name)
	}
	return nil
}

// dropMove stops a partition's move, if it has one, and leaves its future log be.
func (m *Manager) dropMove(name kafka.TopicPartition) {
	if move := m.moves[name]; move != nil {
		m.mover.End(move)
		m.background.Go(move.Future.Close) // It waits for a write in progress.
		delete(m.moves, name)
	}
}

// finishMove puts a future log that has caught up in the current one's place.
func (m *Manager) finishMove(ctx context.Context, move *partition.Move) error {
	// Most of the syncing happens here, where no write or order waits for it.
	if err := move.Future.Log().Sync(); err != nil {
		return err
	}
	if err := m.changes.LockContext(ctx); err != nil {
		return err
	}
	name := move.Current.Name()
	switch {
	case m.moves[name] != move:
		m.changes.Unlock()
		return nil
	case m.backlogs[name] != nil:
		m.changes.Unlock()
		return partition.ErrNotCaughtUp
	}

	var promoted bool
	var err error
	r, _ := m.hosted.find(name)
	swapped := m.swapLogs(r, func() {
		m.fitness.arrive(name, filepath.Dir(move.Future.Log().Path()), func() {
			err = move.Finish(func() (*logstore.Log, error) {
				promoted = true
				return m.Dirs.Promote(name)
			})
		})
	}, func() {
		if promoted {
			m.endMove(r, err)
		}
	})
	m.changes.Unlock()
	select {
	case <-swapped:
		if promoted {
			return nil
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m *Manager) endMove(r replica, err error) {
	if m.dropMove(r.Name()); err != nil {
		m.Logger.Error("cannot finish moving a log", zap.Stringer("partition", r.Name()), zap.Error(err))
		return
	}
	m.Logger.Info("moved a log", zap.String("path", r.Log().Path()))
	m.placementChanged()
	m.follow(r) // Each directory has fetchers of its own.
	m.fetchers.Commit()
}
