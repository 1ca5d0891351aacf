package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) deleteTopics(ctx context.Context, call *server.Call, req *kmsg.DeleteTopicsRequest) kmsg.Response {
	if call.Listener.Controller {
		return mutate(ctx, r, call, req, 5, r.Controller.DeleteTopics)
	}
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.DeleteTopicsResponse) bool {
		return allNotController(resp.Topics, func(t kmsg.DeleteTopicsResponseTopic) int16 { return t.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrDeleteTopicsResponse()
	failed := kmsg.NewDeleteTopicsResponseTopic()
	failed.ErrorCode, failed.ErrorMessage = kafka.ErrorCode(err), kafka.ErrorMessage(err)
	for _, name := range req.TopicNames {
		failed.Topic = &name
		resp.Topics = append(resp.Topics, failed)
	}
	for _, topic := range req.Topics {
		failed.Topic, failed.TopicID = topic.Topic, topic.TopicID
		resp.Topics = append(resp.Topics, failed)
	}
	return resp
}
