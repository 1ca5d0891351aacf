package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) createPartitions(ctx context.Context, call *server.Call, req *kmsg.CreatePartitionsRequest) kmsg.Response {
	resp := kmsg.NewPtrCreatePartitionsResponse()
	topics, repeated := distinct(req.Topics, func(t kmsg.CreatePartitionsRequestTopic) string { return t.Topic })
	answers := screened(topics,
		func(t kmsg.CreatePartitionsRequestTopic) error {
			if repeated[t.Topic] {
				return errNamedTwice
			}
			return r.checkTopic(call, acl.Alter, t.Topic)
		},
		refusePartitions,
		func(permitted []kmsg.CreatePartitionsRequestTopic) []kmsg.CreatePartitionsResponseTopic {
			req.Topics = permitted
			resp = r.createPermittedPartitions(ctx, call, req)
			return resp.Topics
		})
	resp.Topics = answers
	return resp
}

func (r *Router) createPermittedPartitions(ctx context.Context, call *server.Call, req *kmsg.CreatePartitionsRequest) *kmsg.CreatePartitionsResponse {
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
		resp.Topics = append(resp.Topics, refusePartitions(topic, err))
	}
	return resp
}

func refusePartitions(asked kmsg.CreatePartitionsRequestTopic, why error) kmsg.CreatePartitionsResponseTopic {
	return kmsg.CreatePartitionsResponseTopic{Topic: asked.Topic, ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why)}
}
