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
	deletions := screened(askedDeletions(req),
		func(d replicamanager.Deletion) error { return r.checkTopic(call, acl.Delete, d.Partition.Topic) },
		func(d replicamanager.Deletion, why error) replicamanager.Deletion {
			d.LowWatermark, d.Err = kafka.NoOffset, why
			return d
		},
		func(permitted []replicamanager.Deletion) []replicamanager.Deletion {
			r.Replicas.DeleteRecords(ctx, millis(req.TimeoutMillis), permitted)
			return permitted
		})

	var answers byTopic[kmsg.DeleteRecordsResponseTopicPartition]
	for _, d := range deletions {
		answers.add(d.Partition.Topic, kmsg.DeleteRecordsResponseTopicPartition{
			Partition: d.Partition.Partition, LowWatermark: int64(d.LowWatermark), ErrorCode: kafka.ErrorCode(d.Err),
		})
	}
	resp := kmsg.NewPtrDeleteRecordsResponse()
	for _, topic := range answers.topics {
		resp.Topics = append(resp.Topics, kmsg.DeleteRecordsResponseTopic{Topic: topic, Partitions: answers.partitions[topic]})
	}
	return resp
}

// askedDeletions has each partition once. As in Kafka, its last mention counts.
func askedDeletions(req *kmsg.DeleteRecordsRequest) (deletions []replicamanager.Deletion) {
	places := make(map[kafka.TopicPartition]int)
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			name := kafka.TopicPartition{Topic: t.Topic, Partition: p.Partition}
			if _, seen := places[name]; !seen {
				places[name] = len(deletions)
				deletions = append(deletions, replicamanager.Deletion{Partition: name})
			}
			deletions[places[name]].Before = kafka.Offset(p.Offset)
		}
	}
	return deletions
}
