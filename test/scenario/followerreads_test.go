package scenario

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/config"
	"highwater/internal/kafka"
	"highwater/test/cluster"
)

// racked puts broker n in "rack<n>".
func racked(settings ...string) cluster.Shape {
	shape := cluster.Separate(settings...)
	shape.NodeSettings = func(id int32) []string { return []string{fmt.Sprint("broker.rack=rack", id)} }
	return shape
}

const rackAware = "replica.selector.class=" + config.RackAwareSelector

func fetchFromRack(c *cluster.Cluster, topic *cluster.Topic, broker int32, rack string) kmsg.FetchResponseTopicPartition {
	request := topic.FetchRequest(0)
	request.Rack, request.MaxWaitMillis = rack, 60_000
	return cluster.Ask[*kmsg.FetchResponse](c, broker, request).Topics[0].Partitions[0]
}

func TestOnlyAnInSyncReplicaInTheConsumersRackIsSuggested(t *testing.T) {
	cluster.Run(t, racked(rackAware, quickLag), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a")
		want := func(rack string, preferred int32) {
			t.Helper()
			start := time.Now()
			got := fetchFromRack(c, topic, 1, rack)
			if got.PreferredReadReplica != preferred || (len(got.RecordBatches) == 0) != (preferred >= 0) || time.Since(start) > 0 {
				t.Errorf("from %q: replica %d with %d bytes after %v, want %d", rack, got.PreferredReadReplica, len(got.RecordBatches), time.Since(start), preferred)
			}
		}
		want("rack3", 3)
		want("rack1", -1)
		want("elsewhere", -1)
		want("", -1)

		stall(c, 3)
		topic.Write("b")
		want("rack3", -1)
		want("rack2", 2)
	})
}

func TestByDefaultEveryConsumerReadsTheLeader(t *testing.T) {
	cluster.Run(t, racked(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a")
		if got := fetchFromRack(c, topic, 1, "rack2").PreferredReadReplica; got != -1 {
			t.Errorf("replica %d was suggested", got)
		}
	})
}

func TestAFollowerServesUpToItsOwnHighWatermarkAndChecksEpochs(t *testing.T) {
	cluster.Run(t, racked(rackAware), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a")
		stall(c, 3)
		topic.Offer(1, 1, "uncommitted").Want(nil)
		topic.AwaitStored(2, "a", "uncommitted")
		if got := topic.ReadFrom(2); !slices.Equal(got, []string{"a"}) {
			t.Errorf("the follower shows %q", got)
		}
		c.Heal()
		c.Node(1).Terminate()
		for epoch, want := range []error{kerr.FencedLeaderEpoch, nil, kerr.UnknownLeaderEpoch} {
			request := topic.FetchRequest(0)
			request.Topics[0].Partitions[0].CurrentLeaderEpoch = int32(epoch)
			if got := cluster.Ask[*kmsg.FetchResponse](c, 3, request).Topics[0].Partitions[0].ErrorCode; got != kafka.ErrorCode(want) {
				t.Errorf("at epoch %d the follower answers %d, want %v", epoch, got, want)
			}
		}
	})
}

func TestARealConsumerReadsFromItsOwnRack(t *testing.T) {
	cluster.Run(t, racked(rackAware), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a", "b")
		consumer := c.Client(kgo.ConsumeTopics(topic.Name), kgo.Rack("rack3"))
		for read := 0; read < 2; {
			ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
			fetches := consumer.PollFetches(ctx)
			cancel()
			if read += fetches.NumRecords(); fetches.Err() != nil {
				t.Fatal(fetches.Err())
			}
		}
		const sent = "kafka_server_brokertopicmetrics_bytesout_total"
		if leader, local := c.Node(1).Metric(sent), c.Node(3).Metric(sent); leader > 0 || local == 0 {
			t.Errorf("the leader sent %v bytes, and the local replica %v", leader, local)
		}
	})
}
