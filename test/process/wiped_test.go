package process

import (
	"os"
	"testing"

	"highwater/test/proc"
)

func TestAWipedNodeReturnsAndThenAnotherDies(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 3})
	admin := proc.Admin{Client: connect(t, c)}
	must(t, admin.CreateTopic(ledger, twoInSync, allThree, []int32{2, 1, 3}, []int32{3, 2, 1}))
	w := startWorkload(t, c, ledger, 3)
	w.awaitProgress(t)

	// Node 1 founded the cluster, and must not found another.
	wiped := c.Node(1)
	wiped.Kill()
	must(t, os.RemoveAll(wiped.LogDir()))
	w.awaitProgress(t)
	must(t, wiped.Start())
	must(t, c.AwaitReady())
	w.awaitProgress(t)

	// Electing it takes its own vote, and then it serves what it has copied.
	c.Node(2).Kill()
	must(t, admin.AwaitPlacement(ledger, 1, proc.Placement{Leader: 1, Replicas: []int32{2, 1, 3}, ISR: []int32{1, 3}, Offline: []int32{2}}))
	w.awaitProgress(t)
	w.finishAndVerify(t, c)
}
