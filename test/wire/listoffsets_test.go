package wire

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

const latest, earliest, greatestTime, earliestLocal, latestTiered, earliestPending = -1, -2, -3, -4, -5, -6

type offsetQuery = kmsg.ListOffsetsRequestTopicPartition

func (c *client) listOffsets(version int16, t topic, queries ...offsetQuery) []kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	return ask[*kmsg.ListOffsetsResponse](c, &kmsg.ListOffsetsRequest{
		Version: version, ReplicaID: -1, IsolationLevel: 1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: queries}},
	}).Topics[0].Partitions
}

func (c *client) listOffset(version int16, t topic, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	c.t.Helper()
	return c.listOffsets(version, t, offsetQuery{CurrentLeaderEpoch: -1, Timestamp: timestamp})[0]
}

func noOffset(partition int32, err *kerr.Error) kmsg.ListOffsetsResponseTopicPartition {
	return kmsg.ListOffsetsResponseTopicPartition{Partition: partition, ErrorCode: err.Code, Offset: -1, Timestamp: -1, LeaderEpoch: -1}
}

func TestListOffsetsFindsEachKindOfOffsetFromItsVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		full, empty := c.create("listed", 1), c.create("unlisted", 1)
		c.produce(12, 1, full, 0, recordtest.Timed(100, 300, 200))
		for _, v := range c.versions(kmsg.ListOffsets, 1) {
			for _, test := range []struct {
				topic             topic
				asked             int64
				first             int16
				offset, timestamp int64
				epoch             int32
			}{
				{full, latest, 1, 3, -1, 0},
				{full, earliest, 1, 0, -1, 0},
				{full, 0, 1, 0, 100, 0},
				{full, 150, 1, 1, 300, 0},
				{full, 301, 1, -1, -1, -1},
				{full, greatestTime, 7, 1, 300, 0},
				{full, earliestLocal, 8, 0, -1, 0},
				{full, latestTiered, 9, -1, -1, -1},
				{full, earliestPending, 11, -1, -1, -1},
				{full, -7, 99, -1, -1, -1},
				{empty, latest, 1, 0, -1, 0},
				{empty, earliest, 1, 0, -1, 0},
				{empty, 0, 1, -1, -1, -1},
				{empty, greatestTime, 7, -1, -1, -1},
			} {
				found := kmsg.ListOffsetsResponseTopicPartition{Offset: test.offset, Timestamp: test.timestamp, LeaderEpoch: since(v, 4, test.epoch, -1)}
				want(t, c.listOffset(v, test.topic, test.asked), since(v, test.first, found, noOffset(0, kerr.UnsupportedVersion)), v, test.topic.name, test.asked)
			}
		}
	})
}

func TestAFailedListOffsetsCarriesNoOffset(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("failed-list", 1)
		query := offsetQuery{CurrentLeaderEpoch: -1, Timestamp: latest}
		for _, v := range c.versions(kmsg.ListOffsets, 1) {
			want(t, c.listOffset(v, absent, latest), noOffset(0, kerr.UnknownTopicOrPartition), v)
			want(t, c.listOffsets(v, made, offsetQuery{Partition: 1})[0], noOffset(1, kerr.UnknownTopicOrPartition), v)
			want(t, c.listOffsets(v, made, query, query), []kmsg.ListOffsetsResponseTopicPartition{noOffset(0, kerr.InvalidRequest)}, v)
			wantCode(t, c.listOffsets(v, made, offsetQuery{CurrentLeaderEpoch: 1})[0].ErrorCode, since(v, 4, kerr.UnknownLeaderEpoch, nil), v)
		}
	})
}

func TestANewLeaderWithholdsTheLatestOffsetUntilItCannotRetreat(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, nodes *cluster.Cluster) {
		made := nodes.CreateTopic("stale", []int32{1, 2, 3})
		nodes.Hold(cluster.Replies(kmsg.Fetch, cluster.AnyNode, 3))
		made.Offer(1, 1, "above the high watermark").Want(nil)
		made.AwaitStored(2, "above the high watermark")
		nodes.Node(1).Terminate()
		leader, follower := connect(t, nodes, 2), connect(t, nodes, 3)
		for _, v := range leader.versions(kmsg.ListOffsets, 1) {
			withheld := noOffset(0, since(v, 5, kerr.OffsetNotAvailable, kerr.LeaderNotAvailable))
			want(t, leader.listOffset(v, tracked(made), latest), withheld, v)
			want(t, leader.listOffset(v, tracked(made), time.Now().UnixMilli()+1), withheld, v, "by time")
			want(t, leader.listOffset(v, tracked(made), earliest).Offset, 0, v)
			want(t, follower.listOffset(v, tracked(made), latest), noOffset(0, kerr.NotLeaderForPartition), v)
		}
		between := leader.fetchOne(fetchRequest(18, tracked(made), at(0, 1)))
		wantCode(t, between.ErrorCode, nil, "a fetch above the high watermark")
		want(t, between.RecordBatches, nil)
		nodes.Heal()
		nodes.Await("the latest offset", func() bool { return leader.listOffset(11, tracked(made), latest).Offset == 1 })
	})
}
