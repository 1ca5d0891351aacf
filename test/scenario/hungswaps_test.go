package scenario

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

// hangAt blocks the operations that match until answer is called. await returns once one has come.
func hangAt(c *cluster.Cluster, broker int32, matches func(memfs.Op) bool) (await, answer func()) {
	var stuck atomic.Bool
	answered := make(chan struct{})
	c.Node(broker).Disk.SetHook(func(op memfs.Op) error {
		if matches(op) {
			stuck.Store(true)
			<-answered
		}
		return nil
	})
	return func() { c.Await("an operation to hang", stuck.Load) }, sync.OnceFunc(func() { close(answered) })
}

// The steps in the life of a second copy, which a move or a repair makes.
var stepsOfACopy = map[string]func(memfs.Op) bool{
	"filling": func(op memfs.Op) bool {
		return op.Kind == memfs.OpWrite && strings.Contains(op.Path, "-future/") && strings.HasSuffix(op.Path, ".log")
	},
	"swapping": func(op memfs.Op) bool { return op.Kind == memfs.OpRename && strings.HasSuffix(op.Path, "-future") },
}

// wantOrdersObeyed has a broker take over a partition that needs nothing of the hung disk.
func wantOrdersObeyed(t *testing.T, c *cluster.Cluster, broker int32) {
	t.Helper()
	within(t, 5*time.Second, "an order beside the hung operation", func() {
		fresh := c.CreateTopic("new", []int32{broker})
		fresh.Write("served")
		fresh.Delete()
	})
}

func TestARepairThatHangsHoldsUpNoOrder(t *testing.T) {
	for step, matches := range stepsOfACopy {
		t.Run(step, func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
				r := newRotting(t, c, abc)
				c.Node(3).Terminate()
				r.rewrite(3, 4, empty)
				await, answer := hangAt(c, 3, matches)
				defer answer()
				c.Node(3).Start()
				await()
				time.Sleep(3 * time.Second)
				wantOrdersObeyed(t, c, 3)
				c.Node(1).Kill() // Its next order has to wait.
				r.AwaitLeader(2)
				answer()
				r.awaitRepaired(3)
			})
		})
	}
}

func TestAMoveThatHangsHoldsUpNoOrder(t *testing.T) {
	for step, matches := range stepsOfACopy {
		for _, fate := range []string{"kept", "deleted"} {
			t.Run(step+" "+fate, func(t *testing.T) {
				cluster.Run(t, withSpareDisk(cluster.OneController()), func(t *testing.T, c *cluster.Cluster) {
					topic := c.CreateTopic("t", abc, minISR2)
					topic.Write("a")
					await, answer := hangAt(c, 1, matches)
					defer answer()
					beginMove(t, c, 1, topic, spareDir)
					if await(); fate == "deleted" {
						topic.Delete()
					}
					wantOrdersObeyed(t, c, 1)
					if answer(); fate == "deleted" {
						c.Await("both copies to go", func() bool { return locate(c, 1) == whereabouts{} })
						return
					}
					awaitHome(c, 1, spareDir)
					topic.Write("b")
					topic.Want("a", "b")
					topic.Delete() // The final check would look for it in the first directory.
				})
			})
		}
	}
}

func TestALeaderWhoseMoveHangsAsItEndsResigns(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController()), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		await, answer := hangAt(c, 1, stepsOfACopy["swapping"])
		defer answer()
		beginMove(t, c, 1, topic, spareDir)
		await()
		topic.AwaitLeader(2)
		topic.Write("b")
		answer()
		topic.AwaitISR(1, 2, 3)
		beginMove(t, c, 1, topic, cluster.DataDir)
		awaitHome(c, 1, cluster.DataDir)
		topic.Want("a", "b")
	})
}

func TestCancellingAMoveToAHungDiskHoldsUpNoOrder(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController()), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		await, answer := hangAt(c, 1, stepsOfACopy["filling"])
		defer answer()
		beginMove(t, c, 1, topic, spareDir)
		await()
		cancelled := make(chan error, 1)
		go func() { cancelled <- askToMove(c, 1, topic.Name, cluster.DataDir) }()
		time.Sleep(time.Second)
		wantOrdersObeyed(t, c, 1)
		topic.Write("b")
		answer()
		if err := <-cancelled; err != nil {
			t.Error(err)
		}
		awaitHome(c, 1, cluster.DataDir)
		topic.Want("a", "b")
	})
}

// The controller would otherwise trust the replica by the directory that it is leaving.
func TestAStopWhileAMoveHangsAsItEndsCountsAsUnclean(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController()), func(t *testing.T, c *cluster.Cluster) {
		topic, n := c.CreateTopic("t", abc, minISR2), c.Node(3)
		topic.Write("a")
		c.AwaitPlacements()
		await, answer := hangAt(c, 3, stepsOfACopy["swapping"])
		defer answer()
		beginMove(t, c, 3, topic, spareDir)
		await()
		n.BeginTerminate()
		time.Sleep(5 * time.Second)
		answer()
		c.Await("the broker to exit", func() bool { exited, _ := n.Reap(); return exited })

		for _, dir := range []string{cluster.DataDir, spareDir} {
			if mark, err := vfs.ReadFile(n.Disk, dir+"/.kafka_cleanshutdown"); !strings.Contains(string(mark), `"brokerEpoch":-1`) {
				t.Errorf("the mark in %s is %s (%v), and should vouch for no epoch", dir, mark, err)
			}
		}
		n.Start()
		topic.AwaitISR(1, 2, 3)
		awaitHome(c, 3, spareDir)
		topic.Delete() // The final check would look for it in the first directory.
	})
}
