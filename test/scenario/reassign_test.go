package scenario

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/memnet"
)

func TestAReassignmentWaitsForATargetThatIsDownAndThenRemovesTheLeader(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2}, minISR2)
		topic.Write("a")
		c.Node(3).Terminate()
		topic.Reassign(3, 2)
		c.Controller().Kill()
		time.Sleep(time.Minute)
		topic.Write("b")
		if p := topic.Partition(); p.Leader != 1 || !p.Reassigning() {
			t.Fatalf("the move did not wait: %+v", p)
		}
		c.Node(3).Start()
		topic.AwaitReplicas(3, 2)
		topic.AwaitLeader(3)
		topic.Want("a", "b")
		c.Await("the old log to go", func() bool { return len(logDirs(t, c.Node(1))) == 0 })
	})
}

func TestAnOldLogStaysUntilTheEndOfItsReassignmentHasCommitted(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1})
		topic.Write("a")
		joining := c.Hold(cluster.Requests(kmsg.AlterPartition, 1, anyNode))
		topic.Reassign(2)
		topic.AwaitStored(2, "a")
		c.AwaitHeld(joining)
		time.Sleep(time.Second)
		if got := topic.Stored(1); !slices.Equal(got, []string{"a"}) {
			t.Errorf("the old replica holds %q", got)
		}
		if c.Node(1).Metric("kafka_server_replicamanager_underreplicatedpartitions") != 0 || c.Node(2).Ready() != nil {
			t.Error("a replica that is being added counts as missing")
		}
		joining.Release()
		topic.AwaitReplicas(2)
		topic.AwaitStored(1)
		topic.Want("a")
	})
}

func TestACancelTakesTheLeadBackFromAnAddedReplicaAndDeletesItsLog(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1})
		topic.Write("a")
		c.Node(3).Terminate()
		topic.Reassign(2, 3)
		topic.AwaitISR(1, 2)
		cluster.Ask[*kmsg.ElectLeadersResponse](c, 1, topic.ElectRequest(0))
		topic.AwaitLeader(2)
		topic.Write("b")
		topic.Reassign()
		topic.AwaitReplicas(1)
		topic.Want("a", "b")
		c.Await("the added log to go", func() bool { return len(logDirs(t, c.Node(2))) == 0 })
	})
}

func TestAnOrderThatArrivesAfterItsReplicaMovedAwayIsHarmless(t *testing.T) {
	for name, back := range map[string]bool{"for good": false, "and back": true} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", []int32{1})
				topic.Write("a")
				var first sync.Once
				late := c.Hold(func(f memnet.Frame) (held bool) {
					if orders, ok := f.Request().(*kmsg.LeaderAndISRRequest); ok && f.Server == cluster.Host(1) && len(orders.TopicStates) > 0 {
						first.Do(func() { held = true })
					}
					return held
				})
				topic.Reassign(2)
				c.AwaitHeld(late)
				topic.AwaitReplicas(2)
				topic.AwaitStored(1)
				topic.Write("b")
				var wantLogs []string
				if back {
					topic.Reassign(1)
					topic.AwaitReplicas(1)
					wantLogs = []string{"t-0"}
				}
				late.Release()
				time.Sleep(time.Minute)
				topic.Want("a", "b")
				if got := logDirs(t, c.Node(1)); !slices.Equal(got, wantLogs) {
					t.Errorf("broker 1 holds %v", got)
				}
			})
		})
	}
}
