package quorum

import (
	"bytes"
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	pb "go.etcd.io/raft/v3/raftpb"
)

// raftLog is the copy of the log that Raft reads. It keeps some entries from
// before the snapshot, so that a member that lags a little needs no snapshot.
type raftLog struct {
	*raft.MemoryStorage
	snapshotIndex  uint64
	rosterIndex    uint64 // of the latest membership change
	snapshotWanted bool
}

// Snapshot withholds a snapshot that predates the roster, because a new member
// ignores one that does not list it.
func (l *raftLog) Snapshot() (*pb.Snapshot, error) {
	if l.snapshotIndex < l.rosterIndex {
		l.snapshotWanted = true
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return l.MemoryStorage.Snapshot()
}

func (l *raftLog) lastIndex() uint64 {
	index, _ := l.LastIndex() // Memory never fails.
	return index
}

// A snapshot's data is the roster on one line, then the state machine's bytes.
func joinSnapshot(r roster, state []byte) []byte {
	return append(append(r.encode(), '\n'), state...)
}

func splitSnapshot(data []byte) (r roster, state []byte, err error) {
	line, state, _ := bytes.Cut(data, []byte{'\n'})
	r, err = decodeRoster(line)
	return r, state, err
}

// install replaces the log, the roster and the state with a snapshot's.
func (d *driver) install(snapshot *pb.Snapshot) error {
	index := snapshot.GetMetadata().GetIndex()
	roster, state, err := splitSnapshot(snapshot.GetData())
	if err == nil {
		err = d.settings.checkLevel(roster.Level)
	}
	if err != nil {
		return fmt.Errorf("snapshot %d: %w", index, err)
	}
	if err := d.log.ApplySnapshot(snapshot); err != nil {
		return err
	}
	d.log.snapshotIndex, d.committed = index, index
	d.applier.add(task{index: index, data: state, restore: true})
	d.setRoster(index, roster, snapshot.GetMetadata().GetConfState())
	return nil
}

// considerSnapshot asks the state machine for a snapshot when one is due.
func (d *driver) considerSnapshot() {
	behind := d.committed - d.log.snapshotIndex
	due := behind >= d.settings.SnapshotEvery || (d.log.snapshotWanted && behind > 0)
	if d.snapshotting || !due {
		return
	}
	d.snapshotting, d.log.snapshotWanted = true, false
	index, roster, config := d.committed, d.roster, d.config
	d.applier.add(task{index: index, snapshot: func(d *driver, state []byte) error {
		d.snapshotting = false
		return d.compact(index, config, joinSnapshot(roster, state))
	}})
}

// compact stores a snapshot of our own, and drops the entries that it covers.
func (d *driver) compact(index uint64, config *pb.ConfState, data []byte) error {
	if index <= d.log.snapshotIndex || index > d.committed {
		return nil // The leader sent a newer one meanwhile, or we were renewed.
	}
	snapshot, err := d.log.CreateSnapshot(index, config, data)
	if err != nil {
		return err
	}
	d.log.snapshotIndex = index
	if err := d.save(Update{Snapshot: snapshot}); err != nil {
		return err
	}
	kept := min(index, d.settings.SnapshotEvery/2)
	if err := d.log.Compact(index - kept); err != nil && !errors.Is(err, raft.ErrCompacted) {
		return err
	}
	d.heartbeatNow() // A member may be waiting for this snapshot.
	return nil
}
