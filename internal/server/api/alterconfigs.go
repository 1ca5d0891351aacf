package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) alterConfigs(ctx context.Context, call *server.Call, req *kmsg.AlterConfigsRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.AlterConfigs(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.AlterConfigsResponse) bool {
		return allNotController(resp.Resources, func(r kmsg.AlterConfigsResponseResource) int16 { return r.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrAlterConfigsResponse()
	for _, asked := range req.Resources {
		resp.Resources = append(resp.Resources, kmsg.AlterConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		})
	}
	return resp
}
