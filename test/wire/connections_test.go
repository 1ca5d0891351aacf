package wire

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/secure"
)

func wantRefusals(t *testing.T, c *cluster.Cluster, node int32, limit string, count float64) {
	t.Helper()
	synctest.Wait()
	want(t, c.Node(node).Metric("highwater_connection_limit_refusals_total", limit), count, limit)
	want(t, c.Logged("at the limit "+limit), true, "whether the log names", limit)
}

func TestAFollowerGetsInWhenClientsHaveTakenEveryConnection(t *testing.T) {
	for _, limit := range []string{"max.connections=4", "listener.name.sasl_plaintext.max.connections=4"} {
		t.Run(limit, func(t *testing.T) { fillAndRejoin(t, limit) })
	}
}

func fillAndRejoin(t *testing.T, limit string) {
	cluster.Run(t, cluster.Combined(3, limit).Secured(secure.ACLs()), func(t *testing.T, c *cluster.Cluster) {
		first := connect(t, c, 1)
		created := ask[*kmsg.CreateTopicsResponse](first, &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 10_000, Topics: []kmsg.CreateTopicsRequestTopic{{
			Topic: "t", NumPartitions: -1, ReplicationFactor: -1,
			ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2}}},
		}}})
		wantCode(t, created.Topics[0].ErrorCode, nil)
		inSync := func(count int) func() bool {
			return func() bool { return len(c.Node(1).Image().Topic("t").Partitions[0].ISR) == count }
		}
		c.Node(2).Kill()
		c.Await("the follower to fall out", inSync(1))

		for clients := 1; !connect(t, c, 1).refuses(&kmsg.MetadataRequest{}); clients++ {
			if clients == 4 {
				t.Fatal("a fifth client was served")
			}
		}
		wantRefusals(t, c, 1, "max.connections", 1)
		c.Node(2).Start()
		c.Await("the follower to return", inSync(2))
		ask[*kmsg.MetadataResponse](first, &kmsg.MetadataRequest{})
	})
}

func TestTransactionsAndTruncationGoOnWhenClientsHaveTakenEveryConnection(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, "max.connections=1").Secured(secure.ACLs("alice")), func(t *testing.T, c *cluster.Cluster) {
		for clients := 1; !connect(t, c, 1).refuses(&kmsg.MetadataRequest{}); clients++ {
			if clients == 2 {
				t.Fatal("a second client was served")
			}
		}
		for _, request := range []kmsg.Request{
			&kmsg.WriteTxnMarkersRequest{Version: 2},
			&kmsg.AddPartitionsToTxnRequest{Version: 5},
			&kmsg.ListOffsetsRequest{Version: 7, ReplicaID: 2},
		} {
			node := connect(t, c, 1)
			want(t, node.refuses(request), false, kmsg.NameForKey(request.Key()))
			time.Sleep(time.Minute)
			want(t, node.refuses(request), false, kmsg.NameForKey(request.Key()), "later")
			if _, err := c.SendAs(t.Context(), "alice", "node1:9092", request); err == nil {
				t.Errorf("a client got in with %s", kmsg.NameForKey(request.Key()))
			}
		}
		want(t, connect(t, c, 1).refuses(&kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1}), true)
	})
}

func TestARequestThatNamesTooMuchIsRefusedAlsoInAnEnvelope(t *testing.T) {
	const limit = "highwater.decoded.request.max.bytes"
	cluster.Run(t, cluster.Combined(1, limit+"=1048576"), func(t *testing.T, c *cluster.Cluster) {
		client := connect(t, c, 1)
		ask[*kmsg.MetadataResponse](client, &kmsg.MetadataRequest{Version: 4, Topics: make([]kmsg.MetadataRequestTopic, 2000)})
		want(t, client.refuses(&kmsg.MetadataRequest{Version: 4, Topics: make([]kmsg.MetadataRequestTopic, 10_000)}), true)

		deletion := &kmsg.DeleteTopicsRequest{Version: 3, TopicNames: make([]string, 10_000)}
		envelope := &kmsg.EnvelopeRequest{RequestData: kmsg.NewRequestFormatter().AppendRequest(nil, deletion, 1)[4:], ClientHostAddress: []byte{10, 0, 0, 1}}
		wantCode(t, ask[*kmsg.EnvelopeResponse](connectTo(t, c, 1, cluster.ControllerPort), envelope).ErrorCode, kerr.InvalidRequest)
		wantRefusals(t, c, 1, limit, 2)
	})
}

func TestARequestMayNotNameOneThingOverAndOver(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, times := range []int{8, 9} {
			names, partitions := slices.Repeat([]string{"x"}, times), make([]int32, times)
			for _, request := range []kmsg.Request{
				&kmsg.DescribeGroupsRequest{Groups: names},
				&kmsg.ConsumerGroupDescribeRequest{Groups: names},
				&kmsg.DescribeTransactionsRequest{TransactionalIDs: names},
				&kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: "x", Partitions: partitions}}},
				&kmsg.DescribeConfigsRequest{Resources: slices.Repeat([]kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: "1"}}, times)},
				&kmsg.OffsetFetchRequest{Version: 7, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "x", Partitions: partitions}}},
				&kmsg.OffsetFetchRequest{Version: 8, Groups: make([]kmsg.OffsetFetchRequestGroup, times)},
			} {
				want(t, c.refuses(request), times > 8, kmsg.NameForKey(request.Key()), times)
			}
		}
	})
}

func TestOnlyANodeMaySendAFrameOfANodesSize(t *testing.T) {
	plan := secure.ACLs("alice")
	cluster.Run(t, cluster.Combined(1).Secured(plan), func(t *testing.T, c *cluster.Cluster) {
		large := &kmsg.EnvelopeRequest{RequestData: kbin.AppendBytes(nil, make([]byte, 5<<20))}
		_, err := c.SendAs(t.Context(), secure.Node, "node1:9093", large)
		must(t, err)
		if _, err := c.SendAs(t.Context(), "alice", "node1:9093", large); err == nil {
			t.Error("a stranger was answered")
		}
		wantRefusals(t, c, 1, "highwater.non.produce.request.max.bytes", 1)
	})
}
