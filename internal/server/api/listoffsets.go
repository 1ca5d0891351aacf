package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

// specialTimestamps maps each to the version that introduced it.
var specialTimestamps = map[int64]int16{
	-1: 1,  // latest
	-2: 1,  // earliest
	-3: 7,  // greatest timestamp
	-4: 8,  // earliest on local disk
	-5: 9,  // latest in tiered storage
	-6: 11, // earliest waiting for tiered storage
}

func (r *Router) listOffsets(ctx context.Context, call *server.Call, req *kmsg.ListOffsetsRequest) kmsg.Response {
	isReplica := req.ReplicaID >= 0 && r.isNode(call)
	if !isReplica {
		req.ReplicaID = min(req.ReplicaID, kafka.NoNode)
	}
	mentions := make(map[kafka.TopicPartition]int)
	for _, topic := range req.Topics {
		for _, p := range topic.Partitions {
			mentions[kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}]++
		}
	}

	var answers byTopic[kmsg.ListOffsetsResponseTopicPartition]
	for _, topic := range req.Topics {
		allowed := isReplica || r.may(call, acl.Describe, acl.Topic, topic.Topic)
		for _, p := range topic.Partitions {
			query := replicamanager.OffsetQuery{
				Partition:     kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition},
				Timestamp:     p.Timestamp,
				CurrentEpoch:  kafka.LeaderEpoch(p.CurrentLeaderEpoch),
				ReplicaID:     req.ReplicaID,
				ReadCommitted: req.IsolationLevel == readCommitted,
			}
			answer := kmsg.NewListOffsetsResponseTopicPartition()
			answer.Partition, answer.Offset, answer.Timestamp, answer.LeaderEpoch = p.Partition, -1, -1, -1
			switch since, special := specialTimestamps[p.Timestamp]; {
			case mentions[query.Partition] == 0:
				continue // Answered already.
			case !allowed:
				answer.ErrorCode = kerr.TopicAuthorizationFailed.Code
			case mentions[query.Partition] > 1:
				answer.ErrorCode = kerr.InvalidRequest.Code
			case p.Timestamp < 0 && (!special || req.Version < since):
				answer.ErrorCode = kerr.UnsupportedVersion.Code
			case ctx.Err() != nil:
				answer.ErrorCode = kerr.RequestTimedOut.Code
			default:
				r.listOffset(query, req.Version, &answer)
			}
			delete(mentions, query.Partition)
			answers.add(topic.Topic, answer)
		}
	}
	resp := kmsg.NewPtrListOffsetsResponse()
	for _, topic := range answers.topics {
		resp.Topics = append(resp.Topics, kmsg.ListOffsetsResponseTopic{Topic: topic, Partitions: answers.partitions[topic]})
	}
	return resp
}

// logStart returns the earliest offset of a partition that this broker leads, or -1.
func (r *Router) logStart(tp kafka.TopicPartition) int64 {
	const earliest = -2
	found, err := r.Replicas.ListOffset(replicamanager.OffsetQuery{
		Partition: tp, Timestamp: earliest, CurrentEpoch: kafka.NoEpoch, ReplicaID: kafka.NoNode,
	})
	if err != nil {
		return int64(kafka.NoOffset)
	}
	return int64(found.Offset)
}

func (r *Router) listOffset(query replicamanager.OffsetQuery, version int16, answer *kmsg.ListOffsetsResponseTopicPartition) {
	found, err := r.Replicas.ListOffset(query)
	if version < 5 && errors.Is(err, kerr.OffsetNotAvailable) {
		err = kerr.LeaderNotAvailable
	}
	if answer.ErrorCode = kafka.ErrorCode(err); err == nil {
		answer.Offset, answer.Timestamp, answer.LeaderEpoch = int64(found.Offset), found.Timestamp, int32(found.Epoch)
	}
}
