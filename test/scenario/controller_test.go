package scenario

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"highwater/internal/quorum"
	"highwater/test/cluster"
	"highwater/test/memnet"
)

func TestTheLastReplicaStandingDoesNotEraseTheOthersFromANewDisk(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, "min.insync.replicas=1")
		topic.Write("a")
		c.Node(2).Terminate()
		topic.Write("b")
		c.Node(3).Terminate()
		c.Node(1).Terminate()

		c.Node(1).Wipe()
		for _, id := range abc {
			c.Node(id).Start()
			c.AwaitActive(id)
		}
		topic.Want("a", "b")
	})
}

func TestAWipedControllerIsNotReadyUntilItsOldSelfHasLeftTheQuorum(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		leader := c.Controller()
		followers := slices.DeleteFunc(slices.Clone(leader.Quorum().Members), func(m quorum.Member) bool { return !m.Voter || m.NodeID == leader.ID })
		wiped, other := c.Node(followers[0].NodeID), c.Node(followers[1].NodeID)

		// The swap ends with the first roster that lacks the old Raft id.
		oldID := fmt.Append(nil, followers[0].RaftID)
		end := c.Hold(func(f memnet.Frame) bool {
			return cluster.RaftTo(other.ID)(f) && bytes.Contains(f.Body, []byte("Members")) && !bytes.Contains(f.Body, oldID)
		})
		wiped.Wipe()
		wiped.Start()
		c.AwaitHeld(end)
		time.Sleep(300 * time.Millisecond)
		if wiped.Ready() == nil {
			t.Error("ready, though the quorum cannot yet spare another controller")
		}

		end.Release()
		c.AwaitReady()
		other.Wipe()
		c.CreateTopic("t", abc).Write("a")
	})
}
