package wire

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func produceRequest(version, acks int16, t topic, partition int32, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Version: version, Acks: acks, TimeoutMillis: 2000, Topics: []kmsg.ProduceRequestTopic{{
		Topic: t.name, TopicID: t.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}},
	}}}
}

func (c *client) produce(version, acks int16, t topic, partition int32, records []byte) kmsg.ProduceResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.ProduceResponse](c, produceRequest(version, acks, t, partition, records)).Topics[0].Partitions[0]
}

// write sends one batch to partition 0.
func (c *client) write(t topic, values ...string) kmsg.ProduceResponseTopicPartition {
	c.t.Helper()
	return c.produce(12, -1, t, 0, recordtest.Batch(values...))
}

func TestProduceStoresInEveryVersionAtEveryAcksLevel(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("produced", 1)
		var values []string
		for _, v := range c.versions(kmsg.Produce, 3) {
			for _, acks := range []int16{0, 1, -1} {
				value := fmt.Sprint(v, "/", acks)
				request := produceRequest(v, acks, made, 0, recordtest.Batch(value))
				if acks == 0 {
					c.send(request)
					c.received++ // The next reply is to the next request.
				} else {
					wanted := kmsg.NewProduceResponseTopicPartition()
					wanted.BaseOffset, wanted.LogStartOffset = int64(len(values)), since[int64](v, 5, 0, -1)
					want(t, ask[*kmsg.ProduceResponse](c, request).Topics, []kmsg.ProduceResponseTopic{{
						Topic: since(v, 13, "", made.name), TopicID: since(v, 13, made, topic{}).id,
						Partitions: []kmsg.ProduceResponseTopicPartition{wanted},
					}}, value)
				}
				values = append(values, value)
			}
		}
		want(t, c.read(made), values)
	})
}

func TestProduceRefusesWhatHasNowhereToGo(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made, batch := c.create("nowhere", 1), recordtest.Batch("value")
		for _, v := range c.versions(kmsg.Produce, 3) {
			unknown := since(v, 13, kerr.UnknownTopicID, kerr.UnknownTopicOrPartition)
			for _, test := range []struct {
				what      string
				acks      int16
				topic     topic
				partition int32
				err       *kerr.Error
			}{
				{"an unknown topic", 1, absent, 0, unknown},
				{"an invalid name", 1, topic{"a/b", absent.id}, 0, unknown},
				{"a zero id", 1, topic{name: absent.name}, 0, unknown},
				{"an absent internal topic", 1, topic{"__transaction_state", absent.id}, 0, unknown},
				{"an unknown partition", 1, made, 1, kerr.UnknownTopicOrPartition},
				{"a negative partition", 1, made, -1, kerr.UnknownTopicOrPartition},
				{"acks=2", 2, made, 0, kerr.InvalidRequiredAcks},
				{"acks=2 and an unknown topic", 2, absent, 0, unknown},
			} {
				got := c.produce(v, test.acks, test.topic, test.partition, batch)
				wantCode(t, got.ErrorCode, test.err, v, test.what)
				want(t, []int64{got.BaseOffset, got.LogAppendTime, got.LogStartOffset}, []int64{-1, -1, -1}, v, test.what)
			}
			want(t, c.refuses(produceRequest(v, 0, absent, 0, batch)), true, v, "acks=0 to an unknown topic")
			want(t, c.refuses(produceRequest(v, 0, made, 0, badCRC())), true, v, "acks=0 with a bad batch")
		}
		for v := range int16(3) {
			want(t, c.refuses(produceRequest(v, 1, made, 0, batch)), true, v, "is advertised, but not served")
		}
		want(t, c.read(made), nil)
	})
}

func TestTheLastFiveBatchesOfAProducerAreStoredOnce(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("idempotent", 1)
		send := func(epoch int16, sequence int32) kmsg.ProduceResponseTopicPartition {
			return c.produce(13, -1, made, 0, recordtest.Idempotent(7, epoch, sequence, fmt.Sprint(sequence)))
		}
		for _, sequence := range []int32{0, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5} {
			want(t, send(1, sequence).BaseOffset, int64(sequence))
		}
		wantCode(t, send(1, 0).ErrorCode, kerr.OutOfOrderSequenceNumber, "the sixth from last")
		wantCode(t, send(1, 7).ErrorCode, kerr.OutOfOrderSequenceNumber, "a gap")
		wantCode(t, send(2, 6).ErrorCode, kerr.OutOfOrderSequenceNumber, "a new epoch, not from 0")
		wantCode(t, send(0, 6).ErrorCode, kerr.InvalidProducerEpoch, "an old epoch")
		want(t, send(1, 7).LogStartOffset, 0, "the log start, by which a producer tells retention from loss")
		want(t, c.read(made), []string{"0", "1", "2", "3", "4", "5"})
	})
}

func TestRepliesKeepTheOrderOfTheirRequests(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, nodes *cluster.Cluster) {
		made, c := tracked(nodes.CreateTopic("slow", []int32{1, 2})), connect(t, nodes, 1)
		nodes.Hold(cluster.Replies(kmsg.Fetch, 1, 2))
		slow, quick := produceRequest(13, -1, made, 0, recordtest.Batch("slow")), produceRequest(13, 1, made, 0, recordtest.Batch("quick"))
		c.send(slow)
		c.send(quick)
		c.send(greeting(3))
		timedOut := replyTo[*kmsg.ProduceResponse](c, slow).Topics[0].Partitions[0]
		wantCode(t, timedOut.ErrorCode, kerr.RequestTimedOut)
		want(t, timedOut.BaseOffset >= 0, true, "the offset beside a timeout")
		want(t, replyTo[*kmsg.ProduceResponse](c, quick).Topics[0].Partitions[0].BaseOffset, 1)
		wantCode(t, replyTo[*kmsg.ApiVersionsResponse](c, greeting(3)).ErrorCode, nil)
	})
}

func TestAProducerAtTheWrongBrokerIsToldTheLeader(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, nodes *cluster.Cluster) {
		made := tracked(nodes.CreateTopic("elsewhere", []int32{1, 2}))
		for _, node := range []int32{2, 3} { // A follower, and no replica.
			c := connect(t, nodes, node)
			for _, v := range c.versions(kmsg.Produce, 3) {
				reply := ask[*kmsg.ProduceResponse](c, produceRequest(v, 1, made, 0, recordtest.Batch("value")))
				got := reply.Topics[0].Partitions[0]
				wantCode(t, got.ErrorCode, kerr.NotLeaderForPartition, node, v)
				want(t, []int32{got.CurrentLeader.LeaderID, got.CurrentLeader.LeaderEpoch}, since(v, 10, []int32{1, 0}, []int32{-1, -1}), node, v)
				want(t, reply.Brokers, since(v, 10, []kmsg.ProduceResponseBroker{{NodeID: 1, Host: "node1", Port: 9092}}, nil), node, v)
				want(t, c.refuses(produceRequest(v, 0, made, 0, recordtest.Batch("value"))), true, node, v, "acks=0")
			}
		}
	})
}

func TestTheBrokersTimeIsReturnedWhenTheTopicUsesIt(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made, before := c.create("append-time", 1, "message.timestamp.type=LogAppendTime"), time.Now().UnixMilli()
		got := c.produce(13, 1, made, 0, recordtest.Timed(5)).LogAppendTime
		want(t, got >= before, true, got)
		want(t, c.listOffset(11, made, 0).Timestamp, got)
	})
}
