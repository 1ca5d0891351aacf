package dirs

import (
	"errors"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/vfs"
)

// Promote makes a partition's future log its current one, and returns it,
// reopened. The caller has stopped all writes to both, and they are equal. After
// an error there is no future, and the old log's Err says whether it still serves.
//
// One rename decides: that of the old log, to a deleted log's name with the
// future's id. A start that finds such a pair does the rest.
func (m *Manager) Promote(tp kafka.TopicPartition) (log *logstore.Log, err error) {
	err = m.withName(tp, func() error {
		source, old := m.find(tp)
		target, f := m.findFuture(tp)
		if old == nil || f == nil {
			return kafka.Errorf(kerr.ReplicaNotAvailable, "%s has no future log", tp)
		}
		if err := m.sealFuture(target, f.log, old); err != nil {
			return errors.Join(err, m.dropFuture(tp))
		}
		old.Discard()
		if log, err = m.replace(tp, source, target, f); err != nil {
			// The files of both stay, for the next start to see which is the log.
			old.Fail(err)
			m.forgetFuture(target, tp)
			m.faults.Store(struct{}{})
			return err
		}
		log.SetConfig(old.Config())
		return nil
	})
	return log, err
}

// sealFuture closes a future, with all that it needs to be the log on disk.
func (m *Manager) sealFuture(d *directory, future, old *logstore.Log) error {
	bounds := old.Bounds()
	if end := future.Bounds().End.Offset; end != bounds.End.Offset {
		return kafka.Errorf(kerr.ReplicaNotAvailable, "%s ends at offset %d, and its log at %d", future.Path(), end, bounds.End.Offset)
	}
	if _, err := future.FollowHighWatermark(bounds.HighWatermark.Offset); err != nil {
		return err
	}
	if err := errors.Join(future.RaiseStart(bounds.Start), m.closeDurably(d, future)); err != nil {
		return err
	}
	return errors.Join(m.checkpoint(d, allCheckpoints...), old.Err())
}

// closeDurably closes a copy that is about to be renamed, and syncs its name.
func (m *Manager) closeDurably(d *directory, log *logstore.Log) error {
	if err := errors.Join(log.Err(), log.Close(), m.verify(d)); err != nil {
		return err
	}
	if log.Size() == 0 { // A log without records syncs nothing itself.
		if err := syncFiles(m.fs, log.Path()); err != nil {
			return m.fail(d, err)
		}
	}
	if err := m.fs.SyncDir(d.path); err != nil {
		return m.fail(d, err)
	}
	return nil
}

func syncFiles(fsys vfs.FS, dir string) error {
	entries, err := fsys.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := vfs.SyncFile(fsys, filepath.Join(dir, entry.Name)); err != nil {
			return err
		}
	}
	return fsys.SyncDir(dir)
}

func (m *Manager) replace(tp kafka.TopicPartition, source, target *directory, f *future) (*logstore.Log, error) {
	retired := taggedName(tp, f.id, deleteSuffix)
	if err := m.rename(source, tp.String(), retired); err != nil {
		return nil, err
	}
	if err := m.rename(target, filepath.Base(f.log.Path()), tp.String()); err != nil {
		return nil, err
	}
	log, err := m.open(target, tp, tp.String(), true)
	if err != nil {
		return nil, m.fail(target, err)
	}
	m.trash.add(source.join(retired))

	m.mu.Lock()
	defer m.mu.Unlock()
	delete(source.logs, tp)
	delete(target.futures, tp)
	source.roster, target.roster = nil, nil
	target.enter(tp, log)
	return log, nil
}
