package wire

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func TestDeleteRecordsAnswersEachPartitionAlone(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("trimmed", 2)
		c.write(made, "a", "b", "c", "d")
		for _, v := range c.versions(kmsg.DeleteRecords, 0) {
			before := int64(v) + 1
			topics := ask[*kmsg.DeleteRecordsResponse](c, &kmsg.DeleteRecordsRequest{Version: v, Topics: []kmsg.DeleteRecordsRequestTopic{
				{Topic: absent.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{}}},
				{Topic: made.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: before}, {Partition: 1, Offset: 1}}},
			}}).Topics
			wantCode(t, topics[0].Partitions[0].ErrorCode, kerr.UnknownTopicOrPartition, v)
			wantCode(t, topics[1].Partitions[0].ErrorCode, nil, v)
			want(t, topics[1].Partitions[0].LowWatermark, before, v)
			wantCode(t, topics[1].Partitions[1].ErrorCode, kerr.OffsetOutOfRange, v)
			want(t, topics[1].Partitions[1].LowWatermark, -1, v)
		}
	})
}

func TestDescribeLogDirsListsWhatWasAskedForWithItsSize(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("sized", 2)
		c.write(made, "a")
		sizes := func(version int16, topics []kmsg.DescribeLogDirsRequestTopic) (sizes []int64) {
			dir := ask[*kmsg.DescribeLogDirsResponse](c, &kmsg.DescribeLogDirsRequest{Version: version, Topics: topics}).Dirs[0]
			want(t, dir.Dir, cluster.DataDir, version)
			want(t, dir.UsableBytes > 0, version >= 4, version, "usable bytes")
			for _, topic := range dir.Topics {
				for _, p := range topic.Partitions {
					sizes = append(sizes, p.Size)
				}
			}
			return sizes
		}
		for _, v := range c.versions(kmsg.DescribeLogDirs, 0) {
			want(t, sizes(v, nil), []int64{int64(len(recordtest.Batch("a"))), 0}, v, "all")
			want(t, sizes(v, []kmsg.DescribeLogDirsRequestTopic{}), nil, v, "none")
			want(t, sizes(v, []kmsg.DescribeLogDirsRequestTopic{{Topic: made.name, Partitions: []int32{1, 7}}}), []int64{0}, v, "one")
		}
	})
}
