package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/replicamanager"
	"highwater/internal/server"
)

func (r *Router) deleteRecords(ctx context.Context, call *server.Call, req *kmsg.DeleteRecordsRequest) kmsg.Response {
	var deletions []replicamanager.Deletion
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			name := kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}
			deletions = append(deletions, replicamanager.Deletion{Partition: name, Before: kafka.Offset(p.Offset)})
		}
	}
	deletions = screened(deletions,
		func(d replicamanager.Deletion) error { return r.checkTopic(call, acl.Delete, d.Partition.Topic) },
		func(d replicamanager.Deletion, why error) replicamanager.Deletion {
			d.LowWatermark, d.Err = kafka.NoOffset, why
			return d
		},
		func(permitted []replicamanager.Deletion) []replicamanager.Deletion {
			r.Replicas.DeleteRecords(ctx, millis(req.TimeoutMillis), permitted)
			return permitted
		})

	resp := kmsg.NewPtrDeleteRecordsResponse()
	for _, t := range req.Topics {
		answers := kmsg.DeleteRecordsResponseTopic{Topic: t.Topic}
		for _, d := range deletions[:len(t.Partitions)] {
			answers.Partitions = append(answers.Partitions, kmsg.DeleteRecordsResponseTopicPartition{
				Partition: d.Partition.Partition, LowWatermark: int64(d.LowWatermark), ErrorCode: kafka.ErrorCode(d.Err),
			})
		}
		resp.Topics, deletions = append(resp.Topics, answers), deletions[len(t.Partitions):]
	}
	return resp
}
