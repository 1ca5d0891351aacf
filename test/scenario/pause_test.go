package scenario

import (
	"testing"
	"time"

	"highwater/test/cluster"
)

func TestPausedNodeIsReplacedAndCatchesUpWhenResumed(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3}, "min.insync.replicas=2")
		topic.Write("a")
		c.Node(1).Pause()
		late := topic.Offer(1, 1, "late")
		topic.AwaitLeader(2)
		topic.Write("b")
		time.Sleep(time.Minute)
		if !late.Pending() || len(topic.Stored(1)) != 1 {
			t.Fatalf("the paused node answered, or stored %q", topic.Stored(1))
		}
		c.Node(1).Resume()
		topic.AwaitStored(1, "a", "b")
	})
}
