package scenario

import (
	"slices"
	"testing"
	"time"

	"highwater/test/cluster"
)

// A backup puts a node's storage back as it was, and starts the node.
type backup func()

func copyLive(n *cluster.Node) backup {
	disk, raft := n.Disk.Clone(), n.Raft.Clone()
	return func() {
		n.Disk, n.Raft = disk, raft
		n.Start()
	}
}

func restartInSync(c *cluster.Cluster, n *cluster.Node) {
	n.Start()
	c.AwaitReady()
}

// withEachBackup runs story for each way in which a copy can be taken.
func withEachBackup(t *testing.T, shape cluster.Shape, story func(*testing.T, *cluster.Cluster, func(*cluster.Node) backup)) {
	for name, take := range map[string]func(*cluster.Cluster, *cluster.Node) backup{
		"stopped": func(c *cluster.Cluster, n *cluster.Node) backup {
			n.Terminate()
			defer restartInSync(c, n)
			return copyLive(n)
		},
		"live, before a restart": func(c *cluster.Cluster, n *cluster.Node) backup {
			defer restartInSync(c, n)
			defer n.Terminate()
			return copyLive(n)
		},
		"live, in its last run": func(_ *cluster.Cluster, n *cluster.Node) backup { return copyLive(n) },
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				story(t, c, func(n *cluster.Node) backup { return take(c, n) })
			})
		})
	}
}

func TestTheControllerAndLeaderReturnsFromAnOldCopyAndIsRefilled(t *testing.T) {
	withEachBackup(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster, take func(*cluster.Node) backup) {
		node := c.Controller()
		replicas := append([]int32{node.ID}, slices.DeleteFunc(slices.Clone(abc), func(id int32) bool { return id == node.ID })...)
		kept, deleted, recreated := c.CreateTopic("kept", replicas, minISR2), c.CreateTopic("gone", replicas), c.CreateTopic("again", replicas)
		for _, topic := range []*cluster.Topic{kept, deleted, recreated} {
			topic.Write("old")
		}
		restore, former := take(node), node.Quorum().RaftID

		deleted.Delete()
		recreated.Delete()
		c.Await("the deletion", func() bool { return c.Image().Topic("again") == nil })
		recreated, created := c.CreateTopic("again", replicas, minISR2), c.CreateTopic("new", replicas, minISR2)
		for _, topic := range []*cluster.Topic{kept, recreated, created} {
			topic.Write("new")
		}
		node.Kill()
		restore()
		c.AwaitReady()

		if node.Quorum().RaftID == former {
			t.Error("it is the Raft member that it was")
		}
		wantNoLogIn(t, node, cluster.DataDir, deleted)
		kept.AwaitStored(node.ID, "old", "new")
		recreated.AwaitStored(node.ID, "new")
		created.AwaitStored(node.ID, "new")
		c.Node(replicas[1]).Kill() // So its vote and its logs are needed.
		kept.Write("last")
		kept.Want("old", "new", "last")
	})
}

func TestAnOldCopyOfTheLastReplicaStandingWaitsForTheOthers(t *testing.T) {
	for role, settings := range map[string][]string{"the last in the ISR": nil, "the last in the ELR": {minISR2}} {
		t.Run(role, func(t *testing.T) {
			withEachBackup(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster, take func(*cluster.Node) backup) {
				topic := c.CreateTopic("t", abc, settings...)
				topic.Write("a")
				restore := take(c.Node(1))
				topic.Write("b")
				for _, id := range []int32{3, 2} {
					c.Node(id).Terminate()
					time.Sleep(10 * time.Second)
				}
				c.Node(1).Terminate()
				witness := c.Controller() // Its successor has never heard from node 1.
				witness.Terminate()
				witness.Start()
				c.AwaitReady()
				c.Net.Cut("node1", witness.Host)
				restore()
				time.Sleep(200 * time.Millisecond)
				c.Heal()
				c.AwaitActive(1)
				time.Sleep(time.Minute)
				if p := topic.Partition(); p.Leader != -1 {
					t.Fatalf("the old copy leads: %+v", p)
				}
				c.Node(2).Start()
				c.Node(3).Start()
				topic.Want("a", "b")
			})
		})
	}
}

func TestOldLogsUnderCurrentRaftStateMakeNoLiveReplicaCut(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a")
		old := c.Node(1).Disk.Clone()
		topic.Write("b")
		holds := []interface{ Release() }{stall(c, 2), stall(c, 3)}
		topic.Offer(1, 1, "only on the leader").Want(nil)
		topic.AwaitISR(1)
		c.Node(1).Kill()
		c.Node(1).Disk = old
		c.Node(1).Start()
		topic.AwaitLeader(2)
		for _, hold := range holds {
			hold.Release()
		}
		topic.Want("a", "b")
	})
}
