package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/liveconfig"
	"highwater/internal/server"
)

func (r *Router) incrementalAlterConfigs(ctx context.Context, call *server.Call, req *kmsg.IncrementalAlterConfigsRequest) kmsg.Response {
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	resp.Resources = screened(req.Resources,
		func(asked kmsg.IncrementalAlterConfigsRequestResource) error {
			if err := liveconfig.CheckEdits(asked.Configs); err != nil {
				return err
			}
			return r.checkSettings(call, acl.AlterConfigs, asked.ResourceType, asked.ResourceName)
		},
		editOutcome,
		func(permitted []kmsg.IncrementalAlterConfigsRequestResource) []kmsg.IncrementalAlterConfigsResponseResource {
			req.Resources = permitted
			return r.editPermittedConfigs(ctx, call, req).Resources
		})
	return resp
}

func (r *Router) editPermittedConfigs(ctx context.Context, call *server.Call, req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	stored := *req
	stored.Resources = slices.DeleteFunc(slices.Clone(req.Resources), isLoggers)
	for i, asked := range stored.Resources {
		stored.Resources[i].Configs = slices.DeleteFunc(slices.Clone(asked.Configs), func(edit liveconfig.Edit) bool {
			return edit.Op == kmsg.IncrementalAlterConfigOpSet && r.Static.AsksForRenewal(asked.ResourceType, asked.ResourceName, edit.Name, edit.Value)
		})
	}
	resp := kmsg.NewPtrIncrementalAlterConfigsResponse()
	if len(stored.Resources) > 0 {
		resp = r.alterStoredConfigs(ctx, call, &stored)
	}
	for i, asked := range req.Resources {
		if isLoggers(asked) {
			err := r.alterLoggers(ctx, call, asked, req.ValidateOnly)
			resp.Resources = slices.Insert(resp.Resources, min(i, len(resp.Resources)), editOutcome(asked, err))
		}
	}
	return resp
}

func (r *Router) alterStoredConfigs(ctx context.Context, call *server.Call, req *kmsg.IncrementalAlterConfigsRequest) *kmsg.IncrementalAlterConfigsResponse {
	if call.Listener.Controller {
		return r.Controller.IncrementalAlterConfigs(ctx, req)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.IncrementalAlterConfigsResponse) bool {
		return allNotController(resp.Resources, func(r kmsg.IncrementalAlterConfigsResponseResource) int16 { return r.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrIncrementalAlterConfigsResponse()
	for _, asked := range req.Resources {
		resp.Resources = append(resp.Resources, editOutcome(asked, err))
	}
	return resp
}

func editOutcome(asked kmsg.IncrementalAlterConfigsRequestResource, err error) kmsg.IncrementalAlterConfigsResponseResource {
	return kmsg.IncrementalAlterConfigsResponseResource{
		ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
	}
}
