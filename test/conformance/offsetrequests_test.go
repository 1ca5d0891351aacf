//go:build conformance

package conformance

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// position is an offset in a partition. Some requests use only the partition.
type position struct {
	topic     topic
	partition int32
	offset    int64
	metadata  *string
}

func at(t topic, partition int32, offset int64) position {
	return position{t, partition, offset, new("note")}
}

func (p position) noting(metadata *string) position { p.metadata = metadata; return p }

// perTopic makes an item of a request from each run of positions in one topic.
func perTopic[T any](positions []position, item func(t topic, partitions []int32, run []position) T) (items []T) {
	for len(positions) > 0 {
		first := positions[0].topic
		end := slices.IndexFunc(positions, func(p position) bool { return p.topic != first })
		if end < 0 {
			end = len(positions)
		}
		var partitions []int32
		for _, p := range positions[:end] {
			partitions = append(partitions, p.partition)
		}
		items, positions = append(items, item(first, partitions, positions[:end])), positions[end:]
	}
	return items
}

func commitRequest(from membership, positions ...position) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{
		Group: from.group, MemberID: from.id, InstanceID: from.instance, Generation: from.generation, RetentionTimeMillis: -1,
		Topics: perTopic(positions, func(t topic, _ []int32, run []position) kmsg.OffsetCommitRequestTopic {
			item := kmsg.OffsetCommitRequestTopic{Topic: t.name, TopicID: t.id}
			for _, p := range run {
				item.Partitions = append(item.Partitions, kmsg.OffsetCommitRequestTopicPartition{
					Partition: p.partition, Offset: p.offset, Metadata: p.metadata, Timestamp: -1,
				})
			}
			return item
		}),
	}
}

// offsetsRequest asks for all of a group's offsets if it names no partition.
func offsetsRequest(from membership, partitions ...position) *kmsg.OffsetFetchRequest {
	group := kmsg.OffsetFetchRequestGroup{Group: from.group, MemberEpoch: from.generation}
	if from.id != "" {
		group.MemberID = &from.id
	}
	group.Topics = perTopic(partitions, func(t topic, partitions []int32, _ []position) kmsg.OffsetFetchRequestGroupTopic {
		return kmsg.OffsetFetchRequestGroupTopic{Topic: t.name, TopicID: t.id, Partitions: partitions}
	})
	request := &kmsg.OffsetFetchRequest{Group: from.group, Groups: []kmsg.OffsetFetchRequestGroup{group}}
	for _, t := range group.Topics {
		request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: t.Topic, Partitions: t.Partitions})
	}
	return request
}

func stableOffsetsRequest(from membership, partitions ...position) *kmsg.OffsetFetchRequest {
	request := offsetsRequest(from, partitions...)
	request.RequireStable = true
	return request
}

func offsetDeleteRequest(group string, partitions ...position) *kmsg.OffsetDeleteRequest {
	return &kmsg.OffsetDeleteRequest{
		Group: group,
		Topics: perTopic(partitions, func(t topic, partitions []int32, _ []position) kmsg.OffsetDeleteRequestTopic {
			item := kmsg.OffsetDeleteRequestTopic{Topic: t.name}
			for _, partition := range partitions {
				item.Partitions = append(item.Partitions, kmsg.OffsetDeleteRequestTopicPartition{Partition: partition})
			}
			return item
		}),
	}
}

// removeTopic deletes a topic, and waits until node 1 has forgotten it.
func (s *side) removeTopic(t topic) {
	atNewest(s, &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &t.name}}, TimeoutMillis: requestTimeoutMillis})
	settle(s, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &t.name}}}, func(r *kmsg.MetadataResponse) bool { return !succeeded(r) })
}
