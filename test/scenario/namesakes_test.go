package scenario

import (
	"testing"

	"highwater/test/cluster"
)

func TestAReplicaReassignedAwayAndBackWhileItsDirectoryHadFailedSurvivesTheRepair(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		topic.Write("a")
		c.AwaitPlacements()
		breakFrailDisk(c.Node(1))
		topic.AwaitLeader(2)
		for _, replicas := range [][]int32{{2}, {1}} {
			topic.Reassign(replicas...)
			topic.AwaitReplicas(replicas...)
		}
		topic.Write("b")
		c.AwaitPlacements()

		restartRepaired(c, c.Node(1))
		topic.Want("a", "b")
		wantNoLogIn(t, c.Node(1), frailDir, topic)
	})
}
