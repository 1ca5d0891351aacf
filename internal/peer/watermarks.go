package peer

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
)

const (
	latestTimestamp    = -1 // asks for the high watermark
	listOffsetsVersion = 7
	// partitionsPerRequest keeps a request far below the limit on frames, even
	// if each partition has a topic of its own with the longest name.
	partitionsPerRequest = 5000
)

// HighWatermarks asks a leader as a consumer would, for each partition at that
// leader epoch or at kafka.NoEpoch. It leaves out those that get no answer.
func (c *Client) HighWatermarks(ctx context.Context, leader Endpoint, epochs map[kafka.TopicPartition]kafka.LeaderEpoch) map[kafka.TopicPartition]kafka.Offset {
	found := map[kafka.TopicPartition]kafka.Offset{}
	for names := range slices.Chunk(slices.SortedFunc(maps.Keys(epochs), kafka.TopicPartition.Compare), partitionsPerRequest) {
		request := &kmsg.ListOffsetsRequest{Version: listOffsetsVersion, ReplicaID: kafka.NoNode}
		for i, name := range names {
			if i == 0 || name.Topic != names[i-1].Topic {
				request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: name.Topic})
			}
			topic := &request.Topics[len(request.Topics)-1]
			topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{
				Partition: name.Partition, CurrentLeaderEpoch: int32(epochs[name]), Timestamp: latestTimestamp,
			})
		}
		reply, err := c.Do(ctx, leader, request)
		if err != nil {
			break
		}
		for _, t := range reply.(*kmsg.ListOffsetsResponse).Topics {
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					found[kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}] = kafka.Offset(p.Offset)
				}
			}
		}
	}
	return found
}
