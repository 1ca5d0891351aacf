package sim

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/history"
)

// failDisk fails one write or sync in a directory, or all from then on. Its
// repair restarts the node, as a failed directory demands.
func (r *run) failDisk(n *cluster.Node) {
	// A failed replica is not always waited for, so it counts as a lost one.
	if !r.works(n) || r.sick[n.ID] || r.plan.replicas > 1 && !r.expose(n) {
		return
	}
	dir, lasting, kept := pick(r.random, r.plan.dirs...), r.random.IntN(2) == 0, r.random.Float64()
	what, kinds := "failed write", []memfs.Kind{memfs.OpWrite}
	switch r.random.IntN(4) {
	case 0:
		what, kinds = "failed sync", []memfs.Kind{memfs.OpSync, memfs.OpSyncDir}
	case 1:
		what, kinds = "failed file operation", []memfs.Kind{memfs.OpCreate, memfs.OpRename, memfs.OpRemove, memfs.OpTruncate, memfs.OpMkdir}
	case 2:
		what = "torn write"
	}
	torn, skip := what == "torn write", int64(r.random.IntN(8))
	var seen atomic.Int64
	r.sick[n.ID] = true
	n.Disk.SetHook(func(op memfs.Op) error {
		if !slices.Contains(kinds, op.Kind) || !strings.HasPrefix(op.Path, dir) {
			return nil
		}
		switch turn := seen.Add(1) - 1; {
		case turn < skip, turn > skip && !lasting:
			return nil
		case turn == skip:
			r.fault(history.DiskError, what, n.ID)
		}
		if torn {
			return memfs.Torn{Bytes: int(kept * float64(op.Bytes)), Err: syscall.EIO}
		}
		return syscall.EIO
	})
	r.restartSickLater(n)
}

// failRaftStore fails every write of the quorum's state, which must stop the node.
func (r *run) failRaftStore(n *cluster.Node) {
	if !r.works(n) || r.sick[n.ID] {
		return
	}
	r.sick[n.ID] = true
	n.SetRaftHook(func() error {
		r.fault(history.DiskError, "failed write of Raft state", n.ID)
		return syscall.EIO
	})
	r.restartSickLater(n)
}

func (r *run) restartSickLater(n *cluster.Node) {
	r.later(func() {
		switch {
		case !r.sick[n.ID]:
		case n.Paused(): // It would not act on SIGTERM.
			r.kill(n)
		default:
			pick(r.random, r.terminate, r.kill, r.cutPower)(n)
		}
	}).due = time.Now().Add(time.Second + r.upTo(5*time.Second))
}

// slowDisk makes changes take time, so that other things happen in the middle of them.
func (r *run) slowDisk(n *cluster.Node) {
	if !n.Running() || r.sick[n.ID] {
		return
	}
	r.fault(history.DiskError, "slow disk", n.ID)
	limit := pick(r.random, 5*time.Millisecond, 50*time.Millisecond, 500*time.Millisecond)
	var over atomic.Bool
	dawdle := func() error {
		if !over.Load() {
			time.Sleep(rand.N(limit))
		}
		return nil
	}
	n.SetRaftHook(dawdle)
	n.Disk.SetHook(func(op memfs.Op) error {
		if !op.Kind.Mutates() {
			return nil
		}
		return dawdle()
	})
	r.later(func() { over.Store(true) })
}

// cutPowerMidway cuts the power between two steps of a roll, a truncation, a
// checkpoint, a cleaner's swap, a shutdown or a recovery.
func (r *run) cutPowerMidway(n *cluster.Node) {
	if !r.works(n) || r.sick[n.ID] {
		return
	}
	trigger := pick(r.random, memfs.OpCreate, memfs.OpRename, memfs.OpRemove, memfs.OpTruncate, memfs.OpSyncDir)
	var triggered, reached atomic.Bool
	var stepsLeft atomic.Int64
	stepsLeft.Store(int64(r.random.IntN(6)))
	during := r.random.IntN(4)
	if during == 0 {
		r.cutPower(n).now()
	}
	over := make(chan struct{})
	defer close(over)
	disk := n.Disk
	defer disk.SetHook(nil)
	disk.SetHook(func(op memfs.Op) error {
		if op.Kind == trigger {
			triggered.Store(true)
		}
		if triggered.Load() && op.Kind.Mutates() && stepsLeft.Add(-1) < 0 {
			reached.Store(true)
			<-over
		}
		return nil
	})
	if during == 1 {
		r.terminate(n)
	}
	if r.await(2*time.Second, reached.Load) {
		r.count("stop between file steps")
		r.cutPower(n)
	}
}
