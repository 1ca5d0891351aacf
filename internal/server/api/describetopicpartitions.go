package api

import (
	"context"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

// describeTopicPartitions returns one page of partitions, in the order of
// their topics' names, and a cursor for the next page if there is one.
func (r *Router) describeTopicPartitions(_ context.Context, call *server.Call, req *kmsg.DescribeTopicPartitionsRequest) kmsg.Response {
	image := r.Images.Image()
	view := clusterView{image: image, live: liveBrokers(image, call.Listener.Name)}
	names := pagedNames(image, req.Topics)
	if len(req.Topics) == 0 {
		names = slices.DeleteFunc(names, func(name string) bool { return !r.sees(call, acl.Describe, acl.Topic, name) })
	}
	resp := kmsg.NewPtrDescribeTopicPartitionsResponse()

	var cursor kmsg.DescribeTopicPartitionsRequestCursor
	if req.Cursor != nil {
		cursor = *req.Cursor
	}
	start, found := slices.BinarySearch(names, cursor.Topic)
	if cursor.Partition < 0 || req.Cursor != nil && len(req.Topics) > 0 && !found {
		for _, asked := range req.Topics {
			resp.Topics = append(resp.Topics, pagedTopic(asked.Topic, kerr.InvalidRequest))
		}
		return resp
	}

	room := int(max(min(req.ResponsePartitionLimit, r.PartitionsPerPage), 1))
	for _, name := range names[start:] {
		if room == 0 {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name}
			break
		}
		if err := r.checkTopic(call, acl.Describe, name); err != nil {
			resp.Topics = append(resp.Topics, pagedTopic(name, err))
			continue
		}
		topic := image.Topic(name)
		if topic == nil {
			resp.Topics = append(resp.Topics, pagedTopic(name, view.whyMissing(name)))
			continue
		}
		from := 0
		if name == cursor.Topic {
			from = min(int(cursor.Partition), len(topic.Partitions))
		}
		to := min(from+room, len(topic.Partitions))
		resp.Topics, room = append(resp.Topics, view.describeRange(topic, from, to)), room-(to-from)
		if to < len(topic.Partitions) {
			resp.NextCursor = &kmsg.DescribeTopicPartitionsResponseNextCursor{Topic: name, Partition: int32(to)}
			break
		}
	}
	for i := range resp.Topics {
		if t := &resp.Topics[i]; t.ErrorCode != kerr.TopicAuthorizationFailed.Code {
			t.AuthorizedOperations = r.operations(call, acl.Topic, *t.Topic)
		}
	}
	return resp
}

// pagedNames returns the names that were asked for, or else all, sorted and distinct.
func pagedNames(image *metadata.Image, asked []kmsg.DescribeTopicPartitionsRequestTopic) (names []string) {
	if len(asked) == 0 {
		for topic := range image.Topics() {
			names = append(names, topic.Name)
		}
		return names
	}
	for _, topic := range asked {
		names = append(names, topic.Topic)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func pagedTopic(name string, err error) kmsg.DescribeTopicPartitionsResponseTopic {
	return kmsg.DescribeTopicPartitionsResponseTopic{
		Topic: &name, ErrorCode: kafka.ErrorCode(err), IsInternal: kafka.IsInternalTopic(name),
		AuthorizedOperations: math.MinInt32, // Not told.
	}
}

func (v *clusterView) describeRange(topic *metadata.Topic, from, to int) kmsg.DescribeTopicPartitionsResponseTopic {
	t := pagedTopic(topic.Name, nil)
	t.TopicID = topic.ID
	for index := from; index < to; index++ {
		state := topic.Partitions[index]
		p := v.describePartition(int32(index), state)
		t.Partitions = append(t.Partitions, kmsg.DescribeTopicPartitionsResponseTopicPartition{
			Partition: p.Partition, LeaderID: p.Leader, LeaderEpoch: p.LeaderEpoch,
			Replicas: state.Replicas, ISR: state.ISR, OfflineReplicas: p.OfflineReplicas,
			// Null would say that the cluster keeps no ELR.
			EligibleLeaderReplicas: append([]int32{}, state.ELR...), LastKnownELR: append([]int32{}, state.Candidates...),
		})
	}
	return t
}
