package process

import (
	"os"
	"slices"
	"testing"

	"highwater/test/proc"
)

func TestOneDiskOfTwoFailsWhileTheOtherServesOn(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 3, ExtraDisks: 1})
	admin, node := proc.Admin{Client: connect(t, c)}, c.Node(1)
	must(t, admin.CreateTopic(ledger, twoInSync, allThree, allThree))
	w := startWorkload(t, c, ledger, 2)
	w.awaitProgress(t)

	disk := node.LogDirs()[1]
	lost, kept := int32(0), int32(1)
	if slices.Contains(node.DirsHolding(ledger, kept), disk) {
		lost, kept = kept, lost
	}
	// The files that are open go on taking writes.
	must(t, os.Rename(disk, disk+".failed"))
	must(t, admin.AwaitPlacement(ledger, lost, proc.Placement{Leader: 2, Replicas: allThree, ISR: []int32{2, 3}, Offline: []int32{1}}))
	w.awaitProgress(t)
	must(t, admin.AwaitPlacement(ledger, kept, proc.Placement{Leader: 1, Replicas: allThree, ISR: allThree}))
	must(t, node.AwaitOutput(disk))

	t.Log("replacing the disk")
	must(t, node.Terminate())
	must(t, os.Mkdir(disk, 0o755))
	must(t, node.Start())
	must(t, c.AwaitReady())
	must(t, admin.AwaitPlacement(ledger, lost, proc.Placement{Leader: 2, Replicas: allThree, ISR: allThree}))
	w.awaitProgress(t)
	w.finishAndVerify(t, c)
	awaitIdenticalReplicas(t, c, ledger)
}
