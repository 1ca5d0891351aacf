package scenario

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func TestALimitOnClientsRequestsDoesNotStopReplication(t *testing.T) {
	cluster.Run(t, cluster.Combined(2, "highwater.non.produce.request.max.bytes=8192"), func(t *testing.T, c *cluster.Cluster) {
		request := cluster.CreateRequest("t", nil)
		wide := &request.Topics[0]
		wide.NumPartitions, wide.ReplicationFactor, wide.ReplicaAssignment = 600, 2, nil
		if err := kerr.ErrorForCode(cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, request).Topics[0].ErrorCode); err != nil {
			t.Fatal(err)
		}
		topic := c.Track("t")
		topic.Write("a")
		c.Node(2).Kill() // So that its next fetch names every partition.
		c.Node(2).Start()
		topic.Write("b")
		topic.AwaitStored(1, "a", "b")
		topic.AwaitStored(2, "a", "b")
		if c.Logged("closing a connection at the limit") {
			t.Error("a follower was refused")
		}
	})
}
