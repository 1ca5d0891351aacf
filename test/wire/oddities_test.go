package wire

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// These are answers that make conformance has seen Kafka give.

func TestOddProduceRequestsGetKafkasAnswers(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("odd-produce", 2)
		batch := recordtest.Idempotent(7, 0, 0, "a")
		want(t, c.produce(12, -1, made, 0, batch).LogAppendTime, -1, "the append time")
		want(t, c.produce(12, -1, made, 0, batch).LogAppendTime, batch.MaxTimestamp(), "the append time of a retry")
		want(t, c.produce(12, -1, made, 0, slices.Concat(batch, batch)).LogStartOffset, -1, "the start beside two batches")

		request := produceRequest(12, -1, made, 0, recordtest.Build(record.Builder{Producer: &record.Producer{ID: 8}, Transactional: true}, "a"))
		request.Topics = append(request.Topics, produceRequest(12, -1, made, 1, recordtest.Batch("b")).Topics[0], kmsg.ProduceRequestTopic{Topic: "empty"})
		reply := ask[*kmsg.ProduceResponse](c, request)
		want(t, len(reply.Topics), 2, "the topics with partitions")
		wantCode(t, reply.Topics[1].Partitions[0].ErrorCode, kerr.TransactionalIDAuthorizationFailed, "beside a transactional batch without an id")
	})
}

func TestOddFetchRequestsGetKafkasAnswers(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("odd-fetch", 1)
		wantCode(t, c.fetchOne(fetchRequest(12, made, inEpochs(at(0, 0), -2, -2))).ErrorCode, nil, "epochs below -1")
		want(t, c.fetchOne(fetchRequest(12, absent, at(0, 0))).AbortedTransactions != nil, true, "a list for an unknown topic")

		request := fetchRequest(12, made, at(0, 9))
		request.IsolationLevel = 1
		want(t, c.fetchOne(request).AbortedTransactions == nil, true, "no list out of range")

		request = fetchRequest(12, made, at(0, 0))
		request.ReplicaID = 7
		wantCode(t, c.fetchOne(request).ErrorCode, kerr.NotLeaderForPartition, "no replica, and no epoch")

		request = fetchRequest(12, made)
		request.SessionEpoch = 0
		want(t, ask[*kmsg.FetchResponse](c, request).SessionID != 0, true, "a session without partitions")
	})
}

func TestATopicNamedTwiceIsAnsweredOnce(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("odd-twice", 2, "cleanup.policy=")
		c.write(made, "a", "b", "c")
		offsets, deletion := &kmsg.ListOffsetsRequest{Version: 1, ReplicaID: -1}, &kmsg.DeleteRecordsRequest{}
		for i := range int32(2) {
			offsets.Topics = append(offsets.Topics, kmsg.ListOffsetsRequestTopic{Topic: made.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: i}}})
			deletion.Topics = append(deletion.Topics, kmsg.DeleteRecordsRequestTopic{Topic: made.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: int64(2 - i)}}})
		}
		want(t, len(ask[*kmsg.ListOffsetsResponse](c, offsets).Topics), 1, "the topics of ListOffsets")
		want(t, ask[*kmsg.DeleteRecordsResponse](c, deletion).Topics,
			[]kmsg.DeleteRecordsResponseTopic{{Topic: made.name, Partitions: []kmsg.DeleteRecordsResponseTopicPartition{{LowWatermark: 1}}}}, "the last mention")
	})
}
