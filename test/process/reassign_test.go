package process

import (
	"fmt"
	"testing"

	"highwater/test/proc"
)

func TestAPartitionIsReassignedAwayFromItsLeader(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 3, Brokers: 1})
	for _, node := range c.Controllers {
		must(t, node.Start())
	}
	for _, node := range c.Controllers {
		must(t, node.AwaitReady())
	}
	admin := proc.Admin{Client: connect(t, c)}
	must(t, admin.CreateTopic(ledger, twoInSync, allThree))
	w := startWorkload(t, c, ledger, 1)
	w.awaitProgress(t)

	// The new leader is a broker that joins only now, by starting.
	must(t, c.Node(4).Start())
	must(t, c.AwaitReady())
	must(t, admin.Reassign(ledger, 0, 4, 2, 3))
	must(t, admin.AwaitPlacement(ledger, 0, proc.Placement{Leader: 4, Replicas: []int32{4, 2, 3}, ISR: []int32{2, 3, 4}}))
	w.awaitProgress(t)
	must(t, proc.Await(func() error {
		if dirs := c.Node(1).DirsHolding(ledger, 0); len(dirs) > 0 {
			return fmt.Errorf("the old leader keeps its log in %v", dirs)
		}
		return nil
	}))
	w.finishAndVerify(t, c)
	awaitIdenticalReplicas(t, c, ledger)
}
