package replicamanager

import (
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
	m.changes.Lock()
	defer m.changes.Unlock()
	r, hosted := m.hosted.find(name)
	switch {
	case m.closed:
		return kerr.ReplicaNotAvailable
	case !hosted:
		m.Dirs.Prefer(name, dir)
		return kerr.ReplicaNotAvailable
	case r.Partition == nil:
		return kerr.KafkaStorageError
	case m.Dirs.ConditionOf(r.Log()).Hung:
		return errHung
	}
	if move := m.moves[name]; move != nil && filepath.Dir(move.Future.Log().Path()) == dir {
		return nil
	}

	m.dropMove(name)
	if home, _ := m.Dirs.Home(name); home == dir {
		return m.Dirs.DeleteFuture(name)
	}
	future, err := m.Dirs.CreateFuture(name, dir)
	if err == nil {
		m.beginMove(r, future)
	}
	return err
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

// restartMove empties the future log of a partition's move, if it has one.
func (m *Manager) restartMove(name kafka.TopicPartition) error {
	move := m.moves[name]
	if move == nil {
		return nil
	}
	m.dropMove(name)
	future, err := m.Dirs.CreateFuture(name, filepath.Dir(move.Future.Log().Path()))
	if err != nil {
		m.Logger.Warn("giving up the move of a log", zap.Stringer("partition", name), zap.Error(err))
		return m.Dirs.DeleteFuture(name)
	}
	r, _ := m.hosted.find(name)
	m.beginMove(r, future)
	return nil
}

// dropMove stops a partition's move, if it has one, and leaves its future log be.
func (m *Manager) dropMove(name kafka.TopicPartition) {
	if move := m.moves[name]; move != nil {
		m.mover.End(move)
		move.Future.Close()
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
	defer m.changes.Unlock()
	name := move.Current.Name()
	if m.moves[name] != move {
		return nil
	}

	var promoted bool
	err := move.Finish(func() (*logstore.Log, error) {
		promoted = true
		return m.Dirs.Promote(name)
	})
	if !promoted {
		return err
	}
	m.dropMove(name)
	if err != nil {
		m.Logger.Error("cannot finish moving a log", zap.Stringer("partition", name), zap.Error(err))
		return nil
	}
	m.Logger.Info("moved a log", zap.String("path", move.Current.Log().Path()))
	m.placementChanged()
	r, _ := m.hosted.find(name)
	m.follow(r) // Each directory has fetchers of its own.
	m.fetchers.Commit()
	return nil
}
