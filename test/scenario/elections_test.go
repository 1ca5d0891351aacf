package scenario

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
)

func TestAnElectionIsAnsweredWhenItsBrokerSeesTheLeaderOrTimeRunsOut(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		waiting := func() float64 {
			return c.Node(3).Metric("kafka_server_delayedoperationpurgatory_purgatorysize", "ElectLeader")
		}
		elect := func(want error, after time.Duration) {
			t.Helper()
			start := time.Now()
			reply := cluster.Ask[*kmsg.ElectLeadersResponse](c, 3, topic.ElectRequest(0))
			got, took := reply.Topics[0].Partitions[0].ErrorCode, time.Since(start).Round(time.Second)
			if got != kafka.ErrorCode(want) || took != after || waiting() != 0 {
				t.Errorf("got %v after %v, want %v after %v; %v still wait", kerr.ErrorForCode(got), took, want, after, waiting())
			}
		}
		elect(kerr.ElectionNotNeeded, 0)

		topic.Reassign(2, 1)
		metadata := c.Hold(cluster.RaftTo(3))
		elect(kerr.RequestTimedOut, 30*time.Second)
		topic.AwaitLeader(2)
		metadata.Release()
		c.AwaitActive(3)
		c.AwaitReady()

		topic.Reassign(1, 2)
		metadata = c.Hold(cluster.RaftTo(3))
		parked := make(chan float64, 1)
		time.AfterFunc(10*time.Second, func() { parked <- waiting(); metadata.Release() })
		elect(nil, 10*time.Second)
		if n, leader := <-parked, c.Node(3).Image().Topic("t").Partitions[0].Leader; n != 1 || leader != 1 {
			t.Errorf("%v elections waited, and the broker sees leader %d", n, leader)
		}
	})
}

func TestPreferredLeadersReturnAtTheirIntervalUnlessThatIsTurnedOff(t *testing.T) {
	for enabled, want := range map[bool]int32{true: 1, false: 2} {
		t.Run(fmt.Sprint(enabled), func(t *testing.T) {
			shape := cluster.Separate(fmt.Sprint("auto.leader.rebalance.enable=", enabled), "leader.imbalance.check.interval.seconds=20")
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc)
				c.Node(1).Terminate()
				topic.Write("a")
				c.Node(1).Start()
				topic.AwaitISR(1, 2, 3)
				time.Sleep(21 * time.Second)
				if got := topic.Partition().Leader; got != want {
					t.Errorf("the leader is %d, want %d", got, want)
				}
			})
		})
	}
}
