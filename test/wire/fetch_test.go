package wire

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func at(partition int32, offset int64) kmsg.FetchRequestTopicPartition {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, 1<<20
	return p
}

func inEpochs(p kmsg.FetchRequestTopicPartition, current, lastFetched int32) kmsg.FetchRequestTopicPartition {
	p.CurrentLeaderEpoch, p.LastFetchedEpoch = current, lastFetched
	return p
}

// fetchRequest is a consumer's, with no session and no wait.
func fetchRequest(version int16, t topic, partitions ...kmsg.FetchRequestTopicPartition) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.ReplicaID, request.MinBytes, request.SessionEpoch = version, -1, 1, -1
	if len(partitions) > 0 {
		request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
	}
	return request
}

func waiting(request *kmsg.FetchRequest, wait time.Duration) *kmsg.FetchRequest {
	request.MaxWaitMillis = int32(wait.Milliseconds())
	return request
}

func (c *client) fetchOne(request *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.FetchResponse](c, request).Topics[0].Partitions[0]
}

func (c *client) read(t topic) []string {
	c.t.Helper()
	got := c.fetchOne(fetchRequest(12, t, at(0, 0)))
	must(c.t, kerr.ErrorForCode(got.ErrorCode))
	return recordtest.Values(got.RecordBatches)
}

func marks(p kmsg.FetchResponseTopicPartition) []int64 {
	return []int64{p.HighWatermark, p.LastStableOffset, p.LogStartOffset}
}

func partitionsOf(reply *kmsg.FetchResponse) (indexes []int32) {
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			indexes = append(indexes, p.Partition)
		}
	}
	return indexes
}

func TestFetchReadsInEveryVersionAndIsolationLevel(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("fetched", 1)
		c.write(made, "a")
		c.write(made, "b", "c")
		for _, v := range c.versions(kmsg.Fetch, 4) {
			for isolation := range int8(2) {
				for offset, values := range [][]string{{"a", "b", "c"}, {"b", "c"}, {"b", "c"}, nil} {
					request := fetchRequest(v, made, at(0, int64(offset)))
					request.IsolationLevel = isolation
					got := c.fetchOne(request)
					wantCode(t, got.ErrorCode, nil, v)
					want(t, recordtest.Values(got.RecordBatches), values, v, offset)
					want(t, marks(got), []int64{3, 3, since[int64](v, 5, 0, -1)}, v, offset)
					want(t, got.RecordBatches != nil, true, v, offset, "records are not null")
					want(t, []int32{got.PreferredReadReplica, got.DivergingEpoch.Epoch, got.CurrentLeader.LeaderID}, []int32{-1, -1, -1}, v)
				}
			}
		}
	})
}

func TestAFailedFetchEndsAtOnceWithNoOffsetsAndEmptyRecords(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("failed-fetch", 1)
		c.write(made, "a")
		for _, v := range c.versions(kmsg.Fetch, 4) {
			check := func(what string, err *kerr.Error, from topic, p kmsg.FetchRequestTopicPartition) {
				var got kmsg.FetchResponseTopicPartition
				want(t, took(func() { got = c.fetchOne(waiting(fetchRequest(v, from, p), 2*time.Second)) }), 0, v, what)
				wantCode(t, got.ErrorCode, err, v, what)
				want(t, marks(got), []int64{-1, -1, -1}, v, what)
				want(t, got.RecordBatches != nil && len(got.RecordBatches) == 0, true, v, what, "records are empty, not null")
			}
			check("an unknown topic", since(v, 13, kerr.UnknownTopicID, kerr.UnknownTopicOrPartition), absent, at(0, 0))
			check("an unknown partition", kerr.UnknownTopicOrPartition, made, at(1, 0))
			check("past the end", kerr.OffsetOutOfRange, made, at(0, 2))
			check("before the start", kerr.OffsetOutOfRange, made, at(0, -1))
			if v >= 9 {
				check("a future epoch", kerr.UnknownLeaderEpoch, made, inEpochs(at(0, 0), 1, -1))
			}
		}
	})
}

func TestAFullFetchHasExactlyThePartitionsAskedAndSkipsNothingForSize(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("limited", 3)
		for partition := range int32(3) {
			c.produce(12, 1, made, partition, recordtest.Batch("first"))
			c.produce(12, 1, made, partition, recordtest.Batch("second"))
		}
		for _, v := range c.versions(kmsg.Fetch, 4) {
			request := fetchRequest(v, made, at(2, 0), at(7, 0), at(0, 0), at(2, 0))
			request.MaxBytes = 1
			reply := ask[*kmsg.FetchResponse](c, request)
			want(t, len(reply.Topics), 1, v, "topics")
			want(t, slices.Sorted(slices.Values(partitionsOf(reply))), []int32{0, 2, 7}, v)
			for _, got := range reply.Topics[0].Partitions {
				want(t, recordtest.Values(got.RecordBatches), map[int32][]string{2: {"first"}}[got.Partition], v, got.Partition)
			}
		}
	})
}

func TestAFetchWaitsForItsBytes(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("awaited", 1)
		want(t, took(func() { c.fetchOne(waiting(fetchRequest(18, made, at(0, 0)), time.Second)) }), time.Second, "with nothing to read")
		want(t, took(func() { ask[*kmsg.FetchResponse](c, waiting(fetchRequest(18, made), time.Second)) }), 0, "with no partition")

		request := waiting(fetchRequest(18, made, at(0, 0)), time.Minute)
		request.MinBytes = int32(len(recordtest.Batch("a"))) + 1
		c.send(request)
		producer := &client{t: t, dial: c.dial}
		want(t, took(func() {
			producer.write(made, "a")
			producer.write(made, "b")
			want(t, recordtest.Values(replyTo[*kmsg.FetchResponse](c, request).Topics[0].Partitions[0].RecordBatches), []string{"a", "b"})
		}), 0, "once the bytes are there")
	})
}

func TestAReaderPastItsEpochsEndIsToldWhereItDiverges(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("diverged", 1)
		c.write(made, "a", "b")
		for _, v := range c.versions(kmsg.Fetch, 12) {
			got := c.fetchOne(waiting(fetchRequest(v, made, inEpochs(at(0, 5), 0, 0)), time.Hour))
			wantCode(t, got.ErrorCode, nil, v)
			want(t, got.DivergingEpoch, kmsg.FetchResponseTopicPartitionDivergingEpoch{Epoch: 0, EndOffset: 2}, v)
			want(t, got.RecordBatches, nil, v)
			wantCode(t, c.fetchOne(fetchRequest(v, made, inEpochs(at(0, 1), 0, 3))).ErrorCode, kerr.OffsetOutOfRange, v, "an epoch yet to come")
		}
	})
}

func TestAStaleOrLostReaderIsToldTheLeader(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		moved := nodes.CreateTopic("moved", []int32{1, 2})
		moved.Write("a")
		nodes.Node(1).Terminate()
		nodes.Node(1).Start()
		nodes.AwaitReady()
		for _, v := range connect(t, nodes, 1).versions(kmsg.Fetch, 9) {
			for node, err := range map[int32]*kerr.Error{2: kerr.FencedLeaderEpoch, 3: kerr.NotLeaderForPartition} {
				reply := ask[*kmsg.FetchResponse](connect(t, nodes, node), fetchRequest(v, tracked(moved), inEpochs(at(0, 0), 0, -1)))
				got := reply.Topics[0].Partitions[0]
				wantCode(t, got.ErrorCode, err, v, node)
				want(t, []int32{got.CurrentLeader.LeaderID, got.CurrentLeader.LeaderEpoch}, since(v, 16, []int32{2, 1}, []int32{-1, -1}), v, node)
				want(t, reply.Brokers, since(v, 16, []kmsg.FetchResponseBroker{{NodeID: 2, Host: "node2", Port: 9092}}, nil), v, node)
			}
			got := connect(t, nodes, 1).fetchOne(fetchRequest(v, tracked(moved), at(0, 0)))
			wantCode(t, got.ErrorCode, since(v, 11, nil, kerr.NotLeaderForPartition), v, "at a follower")
		}
	})
}

func TestOffsetsAreFreshAfterARestartWithNoNewWrite(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		made := nodes.CreateTopic("restarted", []int32{1})
		made.Write("a", "b")
		nodes.Node(1).Kill()
		nodes.Node(1).Start()
		nodes.AwaitReady()
		want(t, marks(connect(t, nodes, 1).fetchOne(fetchRequest(18, tracked(made), at(0, 2)))), []int64{2, 2, 0})
	})
}

func TestAWaitingFetchEndsWithItsConnectionOrItsTopic(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, nodes *cluster.Cluster) {
		made, c := nodes.CreateTopic("parked", []int32{1}), connect(t, nodes, 1)
		awaitParked := func(count float64) {
			nodes.Await("the waiting fetches to change", func() bool {
				return nodes.Node(1).Metric("kafka_server_delayedoperationpurgatory_purgatorysize", "Fetch") == count
			})
		}
		request := waiting(fetchRequest(12, tracked(made), at(0, 0)), time.Hour)
		for _, pipelined := range []int{1, 3} {
			for range pipelined {
				c.send(request)
			}
			awaitParked(1)
			c.hangUp()
			want(t, took(func() { awaitParked(0) }), 0, pipelined)
		}
		c.send(request)
		awaitParked(1)
		made.Delete()
		code := replyTo[*kmsg.FetchResponse](c, request).Topics[0].Partitions[0].ErrorCode
		want(t, kerr.IsRetriable(kerr.ErrorForCode(code)), true, code)
	})
}
