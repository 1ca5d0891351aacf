package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) createTopics(ctx context.Context, call *server.Call, req *kmsg.CreateTopicsRequest) kmsg.Response {
	if call.Listener.Controller {
		return mutate(ctx, r, call, req, 6, r.Controller.CreateTopics)
	}
	return r.forwardCreateTopics(ctx, call, req)
}

func (r *Router) forwardCreateTopics(ctx context.Context, call *server.Call, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.CreateTopicsResponse) bool {
		return allNotController(resp.Topics, func(t kmsg.CreateTopicsResponseTopic) int16 { return t.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrCreateTopicsResponse()
	failed := kmsg.NewCreateTopicsResponseTopic()
	failed.ErrorCode, failed.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
	for _, topic := range req.Topics {
		failed.Topic = topic.Topic
		resp.Topics = append(resp.Topics, failed)
	}
	return resp
}
