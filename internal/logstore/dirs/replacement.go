package dirs

import (
	"errors"
	"maps"
	"path/filepath"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/vfs"
)

// Replacement is a new copy of a damaged log, being filled beside it. It is
// named as a future log, but no checkpoint lists it, so a start removes it.
// Its owner installs or discards it before the Manager closes.
type Replacement struct {
	Log *logstore.Log

	m  *Manager
	d  *directory
	tp kafka.TopicPartition
	id kafka.UUID
}

// CreateReplacement makes an empty log in the directory of a partition's log.
func (m *Manager) CreateReplacement(tp kafka.TopicPartition) (r *Replacement, err error) {
	err = m.withName(tp, func() error {
		d, current := m.find(tp)
		if current == nil {
			return kafka.Errorf(kerr.ReplicaNotAvailable, "there is no log of %s to replace", tp)
		}
		if err := m.verify(d); err != nil {
			return err
		}
		id := newFutureID(tp)
		name := taggedName(tp, id, futureSuffix)
		log, err := logstore.Create(m.env(d), d.join(name), current.TopicID(), current.Config())
		if err != nil {
			return errors.Join(m.blame(d, err), m.moveToTrash(d, tp, name))
		}
		r = &Replacement{Log: log, m: m, d: d, tp: tp, id: id}
		return nil
	})
	return r, err
}

// Room returns how many bytes of records still fit beside a log. It does no I/O.
func (m *Manager) Room(log *logstore.Log) int64 {
	if d := m.watch.DirOf(log.Path()); d != nil && !d.Condition().Full {
		return d.Spare()
	}
	return 0
}

// Discard closes and removes the new copy.
func (r *Replacement) Discard() error {
	r.Log.Discard()
	return r.m.withName(r.tp, r.remove)
}

func (r *Replacement) remove() error { return r.m.moveToTrash(r.d, r.tp, filepath.Base(r.Log.Path())) }

// Install makes the new copy the partition's log, and returns it, reopened. The
// caller has stopped all writes to both. After an error the new copy is gone,
// and the old log's Err says whether it still serves.
//
// As in Promote, the old log's rename decides, and a start does the rest.
func (r *Replacement) Install() (log *logstore.Log, err error) {
	m := r.m
	err = m.withName(r.tp, func() error {
		old := m.Log(r.tp)
		if err := errors.Join(m.closeDurably(r.d, r.Log), old.Err()); err != nil {
			return errors.Join(err, r.remove())
		}
		old.Discard()
		if log, err = r.takeOver(); err != nil {
			old.Fail(err)
			m.faults.Store(struct{}{})
			return err
		}
		log.SetConfig(old.Config())
		return nil
	})
	return log, err
}

// takeOver changes the checkpoints while neither log has the name, since the
// offsets of one are wrong for the other.
func (r *Replacement) takeOver() (*logstore.Log, error) {
	m, d, tp := r.m, r.d, r.tp
	retired := taggedName(tp, r.id, deleteSuffix)
	if err := m.rename(d, tp.String(), retired); err != nil {
		return nil, err
	}
	r.enter(r.Log)
	if err := m.checkpoint(d, allCheckpoints...); err != nil {
		return nil, err
	}
	if err := m.rename(d, filepath.Base(r.Log.Path()), tp.String()); err != nil {
		return nil, err
	}
	log, err := m.open(d, tp, tp.String(), true)
	if err != nil {
		return nil, m.fail(d, err)
	}
	r.enter(log)
	m.trash.add(d.join(retired))
	return log, nil
}

func (r *Replacement) enter(log *logstore.Log) {
	r.m.mu.Lock()
	defer r.m.mu.Unlock()
	r.d.enter(r.tp, log)
}

// voidCheckpoints is for a start that finishes an installation: what they say
// of tp may be true only of the log that was replaced. Its start still holds.
func (m *Manager) voidCheckpoints(d *directory, tp kafka.TopicPartition) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	for _, file := range []checkpointFile{recoveryPoints, highWatermarks, cleanedOffsets} {
		if d.stored[file][tp] == 0 {
			continue
		}
		entries := maps.Clone(d.stored[file])
		entries[tp] = 0
		if err := vfs.SwapFile(m.fs, d.join(string(file)), entries.encode()); err != nil {
			return m.fail(d, err)
		}
		d.stored[file] = entries
	}
	if err := m.fs.SyncDir(d.path); err != nil {
		return m.fail(d, err)
	}
	return nil
}
