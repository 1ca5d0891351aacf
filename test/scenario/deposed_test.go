package scenario

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

func TestADeposedCoordinatorConfirmsNoWriteThatFollowsItsSuccessorsMarker(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{2, 3})
		cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, cluster.CreateRequest(kafka.TransactionsTopic, []int32{1, 3}, "min.insync.replicas=1"))
		l := ledger{topic, c.Watch(kafka.TransactionsTopic), txntest.First, t, c}
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		late := p.next("late")

		// Neither the coordinator nor the partition's leader learns of the succession.
		c.Node(1).Isolate()
		c.Net.Heal("node1", "node2")
		c.Net.Heal("node2", "node1")
		time.Sleep(2 * time.Second) // So broker 1's session ends well before broker 2's can.
		news := c.Hold(cluster.RaftTo(2))
		l.state.AwaitLeader(3)
		p.finish(txntest.Abort)
		l.AwaitLeader(2)
		l.wantReply(l.send(2, late), kerr.NotEnoughReplicas)

		news.Release()
		c.Heal()
		c.AwaitReady()
		l.Write("b")
		l.hold(l.Partition().Leader, 0, "b")
	})
}
