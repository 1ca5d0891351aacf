package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/liveconfig"
	"highwater/internal/server"
)

func (r *Router) alterConfigs(ctx context.Context, call *server.Call, req *kmsg.AlterConfigsRequest) kmsg.Response {
	resp := kmsg.NewPtrAlterConfigsResponse()
	resp.Resources = screened(req.Resources,
		func(asked kmsg.AlterConfigsRequestResource) error {
			if asked.ResourceType == kmsg.ConfigResourceTypeBrokerLogger {
				return kafka.Errorf(kerr.InvalidRequest, "only IncrementalAlterConfigs changes loggers")
			}
			if err := liveconfig.CheckEdits(liveconfig.Assignments(asked.Configs)); err != nil {
				return err
			}
			return r.checkSettings(call, acl.AlterConfigs, asked.ResourceType, asked.ResourceName)
		},
		refuseConfigs,
		func(permitted []kmsg.AlterConfigsRequestResource) []kmsg.AlterConfigsResponseResource {
			req.Resources = permitted
			return r.alterPermittedConfigs(ctx, call, req).Resources
		})
	return resp
}

func (r *Router) alterPermittedConfigs(ctx context.Context, call *server.Call, req *kmsg.AlterConfigsRequest) *kmsg.AlterConfigsResponse {
	for i, asked := range req.Resources {
		req.Resources[i].Configs = slices.DeleteFunc(slices.Clone(asked.Configs), func(c kmsg.AlterConfigsRequestResourceConfig) bool {
			return r.Static.AsksForRenewal(asked.ResourceType, asked.ResourceName, c.Name, c.Value)
		})
	}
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
		resp.Resources = append(resp.Resources, refuseConfigs(asked, err))
	}
	return resp
}

func refuseConfigs(asked kmsg.AlterConfigsRequestResource, why error) kmsg.AlterConfigsResponseResource {
	return kmsg.AlterConfigsResponseResource{
		ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why),
	}
}
