package controller

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// AlterReassignments begins, redirects and cancels reassignments, in one entry.
// Each partition fails alone.
func (c *Controller) AlterReassignments(ctx context.Context, req *kmsg.AlterPartitionAssignmentsRequest) *kmsg.AlterPartitionAssignmentsResponse {
	ctx, cancel := withRequestTimeout(ctx, req.TimeoutMillis)
	defer cancel()
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	if resp.Version = req.Version; len(req.Topics) > 0 { // Kafka echoes it only then.
		resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	}
	err := c.serve(ctx, func(ctx context.Context, t *tenure) error {
		return t.commitEverywhere(ctx, func(d *draft) { resp.Topics = d.alterReassignments(req) })
	})
	if err != nil {
		resp.Topics, resp.ErrorCode, resp.ErrorMessage = nil, kafka.ErrorCode(err), kafka.ErrorMessage(err)
	}
	return resp
}

func (d *draft) alterReassignments(req *kmsg.AlterPartitionAssignmentsRequest) (results []kmsg.AlterPartitionAssignmentsResponseTopic) {
	mentions := make(map[kafka.TopicPartition]int)
	for _, topic := range req.Topics {
		for _, asked := range topic.Partitions {
			mentions[kafka.TopicPartition{Topic: topic.Topic, Partition: asked.Partition}]++
		}
	}
	for _, topic := range req.Topics {
		result := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic}
		for _, asked := range topic.Partitions {
			p, err := findPartition(d.image, topic.Topic, asked.Partition)
			switch {
			case err != nil:
			case mentions[p.name()] > 1:
				err = kafka.Errorf(kerr.InvalidRequest, "the request names this partition more than once")
			case asked.Replicas == nil:
				err = d.cancelReassignment(p)
			default:
				err = d.reassign(p, asked.Replicas, req.Version == 0 || req.AllowReplicationFactorChange)
			}
			result.Partitions = append(result.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{
				Partition: asked.Partition, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
			})
		}
		results = append(results, result)
	}
	return results
}

// ListReassignments describes the reassignments in flight, of the partitions
// that are named or of all. As in Kafka, unknown ones are left out.
func (c *Controller) ListReassignments(ctx context.Context, req *kmsg.ListPartitionReassignmentsRequest) *kmsg.ListPartitionReassignmentsResponse {
	resp := kmsg.NewPtrListPartitionReassignmentsResponse()
	err := c.serve(ctx, func(_ context.Context, t *tenure) error {
		resp.Topics = listReassignments(t.store.Image(), req.Topics)
		return nil
	})
	resp.Version, resp.ErrorCode, resp.ErrorMessage = req.Version, kafka.ErrorCode(err), kafka.ErrorMessage(err)
	return resp
}

func listReassignments(im *metadata.Image, asked []kmsg.ListPartitionReassignmentsRequestTopic) (results []kmsg.ListPartitionReassignmentsResponseTopic) {
	named := make(map[kafka.TopicPartition]bool)
	for _, topic := range asked {
		for _, index := range topic.Partitions {
			named[kafka.TopicPartition{Topic: topic.Topic, Partition: index}] = true
		}
	}
	for topic := range im.Topics() {
		result := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Name}
		for i, p := range topic.Partitions {
			if p.Reassigning() && (asked == nil || named[kafka.TopicPartition{Topic: topic.Name, Partition: int32(i)}]) {
				result.Partitions = append(result.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
					Partition: int32(i), Replicas: p.Replicas, AddingReplicas: p.Adding(), RemovingReplicas: p.Removing(),
				})
			}
		}
		if len(result.Partitions) > 0 {
			results = append(results, result)
		}
	}
	return results
}
