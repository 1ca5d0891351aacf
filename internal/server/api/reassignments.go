package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) alterReassignments(ctx context.Context, call *server.Call, req *kmsg.AlterPartitionAssignmentsRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.AlterReassignments(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.AlterPartitionAssignmentsResponse) bool {
		return resp.ErrorCode == kerr.NotController.Code
	})
	if err != nil {
		resp = kmsg.NewPtrAlterPartitionAssignmentsResponse()
		resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
		resp.ErrorCode, resp.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
	}
	return resp
}

func (r *Router) listReassignments(ctx context.Context, call *server.Call, req *kmsg.ListPartitionReassignmentsRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.ListReassignments(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.ListPartitionReassignmentsResponse) bool {
		return resp.ErrorCode == kerr.NotController.Code
	})
	if err != nil {
		resp = kmsg.NewPtrListPartitionReassignmentsResponse()
		resp.ErrorCode, resp.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
	}
	return resp
}

func refuseReassignments(req *kmsg.AlterPartitionAssignmentsRequest, why error) *kmsg.AlterPartitionAssignmentsResponse {
	resp := kmsg.NewPtrAlterPartitionAssignmentsResponse()
	resp.ErrorCode, resp.ErrorMessage = kafka.ErrorCode(why), kafka.ErrorMessage(why)
	for _, asked := range req.Topics {
		topic := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: p.Partition, ErrorCode: resp.ErrorCode})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func refuseReassignmentList(req *kmsg.ListPartitionReassignmentsRequest, why error) *kmsg.ListPartitionReassignmentsResponse {
	resp := &kmsg.ListPartitionReassignmentsResponse{ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why)}
	for _, asked := range req.Topics {
		topic := kmsg.ListPartitionReassignmentsResponseTopic{Topic: asked.Topic}
		for _, p := range asked.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: p})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}
