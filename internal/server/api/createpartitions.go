package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) createPartitions(ctx context.Context, call *server.Call, req *kmsg.CreatePartitionsRequest) kmsg.Response {
	if call.Listener.Controller {
		return mutate(ctx, r, call, req, 3, r.Controller.CreatePartitions)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.CreatePartitionsResponse) bool {
		return allNotController(resp.Topics, func(t kmsg.CreatePartitionsResponseTopic) int16 { return t.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrCreatePartitionsResponse()
	for _, topic := range req.Topics {
		resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
			Topic: topic.Topic, ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		})
	}
	return resp
}
