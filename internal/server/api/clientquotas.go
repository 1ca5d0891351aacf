package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/quota"
	"highwater/internal/server"
)

func (r *Router) describeClientQuotas(_ context.Context, _ *server.Call, req *kmsg.DescribeClientQuotasRequest) kmsg.Response {
	entries, err := quota.Describe(r.Images.Image(), req.Components, req.Strict)
	return &kmsg.DescribeClientQuotasResponse{Entries: entries, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

func (r *Router) alterClientQuotas(ctx context.Context, call *server.Call, req *kmsg.AlterClientQuotasRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.AlterClientQuotas(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.AlterClientQuotasResponse) bool {
		return allNotController(resp.Entries, func(e kmsg.AlterClientQuotasResponseEntry) int16 { return e.ErrorCode })
	})
	if err != nil {
		return refuseQuotas(req, err)
	}
	return resp
}

func refuseQuotas(req *kmsg.AlterClientQuotasRequest, why error) *kmsg.AlterClientQuotasResponse {
	resp := kmsg.NewPtrAlterClientQuotasResponse()
	for _, asked := range req.Entries {
		resp.Entries = append(resp.Entries, quota.Outcome(asked, why))
	}
	return resp
}
