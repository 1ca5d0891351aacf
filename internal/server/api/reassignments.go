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
