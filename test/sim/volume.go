package sim

import (
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/history"
)

// reserveBytes is how much of a volume records leave free.
const reserveBytes = 64 << 10

// fillDisk leaves a volume with little room or none, through restarts too.
func (r *run) fillDisk(n *cluster.Node) {
	total, free, err := n.Disk.Clone().Usage("/") // A copy answers though the disk hangs.
	r.must(err)
	r.fault(history.DiskError, "full disk", n.ID)
	n.Disk.SetCapacity(total - free + pick[int64](r.random, 1, 1000, reserveBytes, reserveBytes+4000))
	r.later(func() {
		r.mended("room on the disk", n.ID)
		n.Disk.SetCapacity(0)
	})
}

// hangDisk stops every operation, or only the syncs, while the process lives on.
func (r *run) hangDisk(n *cluster.Node) {
	if !n.Running() || r.sick[n.ID] {
		return
	}
	r.fault(history.DiskError, "hung disk", n.ID)
	over, onlySyncs := make(chan struct{}), r.random.IntN(2) == 0
	n.Disk.SetHook(func(op memfs.Op) error {
		if !onlySyncs || op.Kind == memfs.OpSync {
			<-over
		}
		return nil
	})
	if r.random.IntN(2) == 0 {
		n.SetRaftHook(func() error { <-over; return nil })
	}
	r.later(func() {
		r.mended("the disk answers", n.ID)
		close(over)
	})
}
