package scenario

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

// produceAs writes a producer's first batch to t-0, over the client's connection to node 1.
func produceAs(t *testing.T, client *kgo.Client, c *cluster.Cluster, producer int64) error {
	reply, err := client.Broker(1).Request(t.Context(), &kmsg.ProduceRequest{TimeoutMillis: 5000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: "t", TopicID: c.Image().Topic("t").ID,
		Partitions: []kmsg.ProduceRequestTopicPartition{{Records: recordtest.Idempotent(producer, 0, 0, fmt.Sprint(producer))}},
	}}})
	if err != nil {
		t.Fatal(err)
	}
	return kerr.ErrorForCode(reply.(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
}

func TestChurningProducerIDsCostsOthersNeitherRoomNorIdempotence(t *testing.T) {
	const limit = "highwater.max.producer.ids"
	cluster.Run(t, cluster.Separate(limit+"=512"), func(t *testing.T, c *cluster.Cluster) {
		topic, churner := c.CreateTopic("t", abc), c.Client()
		early := recordtest.Idempotent(1, 0, 0, "early")
		first := topic.OfferBatch(1, -1, early).Want(nil)
		var last error
		for id := range int64(600) {
			last = produceAs(t, churner, c, 1000+id)
		}
		if !errors.Is(last, kerr.PolicyViolation) || !c.Logged(limit) {
			t.Fatalf("the churner got %v", last)
		}
		// That is a sixteenth of the limit, and the connection's share.
		wantSeries(t, c.Node(2), 32+3, "highwater_state_used", "limit="+limit)
		topic.OfferBatch(1, -1, recordtest.Idempotent(2, 0, 0, "late")).Want(nil)

		c.Node(1).CutPower()
		topic.AwaitLeader(2)
		if again := topic.OfferBatch(2, -1, early).Want(nil); again != first {
			t.Errorf("a retry of offset %d was stored again, at %d", first, again)
		}
	})
}

func TestChurningGroupsAndTransactionalIDsLeavesRoomForOthers(t *testing.T) {
	shape := cluster.Combined(1, "highwater.max.groups=40", "highwater.max.group.state.bytes=1000000", "highwater.max.transaction.state.bytes=20000",
		"offsets.topic.num.partitions=3", "transaction.state.log.num.partitions=3")
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1})
		commit := func(client *kgo.Client, name string) (int16, error) {
			reply, err := (&kmsg.OffsetCommitRequest{Group: name, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{{
				Topic: "t", TopicID: c.Image().Topic("t").ID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{}},
			}}}).RequestWith(t.Context(), client)
			if err != nil {
				return 0, err
			}
			return reply.Topics[0].Partitions[0].ErrorCode, nil
		}
		initialise := func(client *kgo.Client, name string) (int16, error) {
			reply, err := (&kmsg.InitProducerIDRequest{
				TransactionalID: &name, TransactionTimeoutMillis: 1000, ProducerID: -1, ProducerEpoch: -1,
			}).RequestWith(t.Context(), client)
			if err != nil {
				return 0, err
			}
			return reply.ErrorCode, nil
		}
		for refusal, add := range map[*kerr.Error]func(*kgo.Client, string) (int16, error){
			kerr.InvalidCommitOffsetSize: commit, kerr.PolicyViolation: initialise,
		} {
			churner := c.Client()
			for i := range 100 {
				if code, err := add(churner, fmt.Sprint(i)); err != nil || i == 0 && code != 0 || i == 99 && code != refusal.Code {
					t.Fatalf("name %d got the code %d, and %v", i, code, err)
				}
			}
			if code, err := add(c.Client(), "good"); code != 0 || err != nil {
				t.Errorf("beside %v, another client got the code %d, and %v", refusal, code, err)
			}
		}
		if !c.Logged("highwater.max.group.state.bytes") || !c.Logged("highwater.max.transaction.state.bytes") {
			t.Error("the log does not name the limits")
		}
		topic.Write("still served")
	})
}

func TestPartitionsAreLimitedByTopicByClusterAndOnDemand(t *testing.T) {
	shape := cluster.Combined(1, "highwater.max.partitions=8", "highwater.max.partitions.per.topic=4",
		"highwater.auto.create.max.partitions.per.broker=2", "offsets.topic.num.partitions=5")
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		want := func(code int16, message *string, limit string) {
			t.Helper()
			if limit == "" && code != 0 || limit != "" && (code != kerr.PolicyViolation.Code || !strings.Contains(*message, limit)) {
				t.Errorf("got %v, want the limit %q", kerr.ErrorForCode(code), limit)
			}
		}
		create := func(name string, partitions int32, limit string) {
			t.Helper()
			result := cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, &kmsg.CreateTopicsRequest{
				Version: 7, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: partitions, ReplicationFactor: 1}},
			}).Topics[0]
			want(result.ErrorCode, result.ErrorMessage, limit)
		}
		asked := cluster.Ask[*kmsg.MetadataResponse](c, 1, &kmsg.MetadataRequest{
			Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("a")}, {Topic: new("b")}, {Topic: new("c")}},
		})
		if got := asked.Topics; got[1].ErrorCode != 0 || got[2].ErrorCode == 0 || !c.Logged("highwater.auto.create.max.partitions.per.broker") {
			t.Errorf("creating three topics on demand gave %+v", got)
		}

		create("wide", 5, "highwater.max.partitions.per.topic")
		create("wide", 4, "")
		grown := cluster.Ask[*kmsg.CreatePartitionsResponse](c, 1, &kmsg.CreatePartitionsRequest{
			Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "wide", Count: 5}},
		}).Topics[0]
		want(grown.ErrorCode, grown.ErrorMessage, "highwater.max.partitions.per.topic")
		create("last", 3, "highwater.max.partitions,")
		create("last", 2, "")

		cluster.Ask[*kmsg.FindCoordinatorResponse](c, 1, &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
		time.Sleep(time.Second)
		if c.Image().Topic(kafka.OffsetsTopic) == nil || c.Image().Topic("c") != nil {
			t.Error("only an internal topic should have passed the limits")
		}
	})
}
