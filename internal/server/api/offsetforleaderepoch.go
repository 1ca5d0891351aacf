package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) offsetForLeaderEpoch(_ context.Context, call *server.Call, req *kmsg.OffsetForLeaderEpochRequest) kmsg.Response {
	resp := kmsg.NewPtrOffsetForLeaderEpochResponse()
	for _, topic := range req.Topics {
		answers := kmsg.NewOffsetForLeaderEpochResponseTopic()
		answers.Topic = topic.Topic
		allowed := r.isNode(call) || r.may(call, acl.Describe, acl.Topic, topic.Topic)
		for _, p := range topic.Partitions {
			tp := kafka.TopicPartition{Topic: topic.Topic, Partition: p.Partition}
			end, err := kafka.NoEpochEnd, error(kerr.TopicAuthorizationFailed)
			if allowed {
				end, err = r.Replicas.EndOfEpoch(tp, kafka.LeaderEpoch(p.CurrentLeaderEpoch), kafka.LeaderEpoch(p.LeaderEpoch))
			}
			if err != nil {
				end = kafka.NoEpochEnd
			}
			answers.Partitions = append(answers.Partitions, kmsg.OffsetForLeaderEpochResponseTopicPartition{
				Partition: p.Partition, ErrorCode: kafka.ErrorCode(err), LeaderEpoch: int32(end.Epoch), EndOffset: int64(end.End),
			})
		}
		resp.Topics = append(resp.Topics, answers)
	}
	return resp
}
