package sim

import (
	"time"

	"highwater/test/cluster"
	"highwater/test/history"
)

// restoreOldCopy takes a snapshot of a node's storage, and has the node return
// from it some moves later.
func (r *run) restoreOldCopy(n *cluster.Node) {
	disk, raft := n.Disk.Clone(), n.Raft.Clone()
	disk.SetCapacity(0)
	r.mended("a copy is taken", n.ID)
	r.later(func() {
		if !r.mayWipe(n) {
			return
		}
		r.leaveAbsence(n)
		n.Wipe()
		n.Disk, n.Raft = disk, raft
		r.fault(history.Wipe, "return from an old copy", n.ID)
		r.restartLater(n)
	}).due = time.Now().Add(r.upTo(10 * time.Second))
}
