package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) createTopics(ctx context.Context, call *server.Call, req *kmsg.CreateTopicsRequest) kmsg.Response {
	resp := kmsg.NewPtrCreateTopicsResponse()
	topics, repeated := distinct(req.Topics, func(t kmsg.CreateTopicsRequestTopic) string { return t.Topic })
	answers := screened(topics,
		func(t kmsg.CreateTopicsRequestTopic) error {
			switch {
			case repeated[t.Topic]:
				return errNamedTwice
			case t.Topic == metadataTopic:
				return nil // The controller refuses it to everyone alike.
			}
			return r.checkCreation(call, t.Topic)
		},
		refuseCreation,
		func(permitted []kmsg.CreateTopicsRequestTopic) []kmsg.CreateTopicsResponseTopic {
			if req.Topics = permitted; call.Listener.Controller {
				resp = mutate(ctx, r, call, req, 6, r.Controller.CreateTopics)
			} else {
				resp = r.forwardCreateTopics(ctx, call, req)
			}
			return resp.Topics
		})
	for i := range answers {
		t := &answers[i]
		if t.ErrorCode == 0 && !r.sees(call, acl.DescribeConfigs, acl.Topic, t.Topic) {
			t.ConfigErrorCode, t.Configs, t.NumPartitions, t.ReplicationFactor = kerr.TopicAuthorizationFailed.Code, nil, -1, -1
		}
		if t.Configs == nil {
			t.Configs = []kmsg.CreateTopicsResponseTopicConfig{} // Kafka never sends null.
		}
	}
	resp.Topics = answers
	return resp
}

func (r *Router) forwardCreateTopics(ctx context.Context, call *server.Call, req *kmsg.CreateTopicsRequest) *kmsg.CreateTopicsResponse {
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.CreateTopicsResponse) bool {
		return allNotController(resp.Topics, func(t kmsg.CreateTopicsResponseTopic) int16 { return t.ErrorCode })
	})
	if err == nil {
		return resp
	}
	resp = kmsg.NewPtrCreateTopicsResponse()
	for _, topic := range req.Topics {
		resp.Topics = append(resp.Topics, refuseCreation(topic, err))
	}
	return resp
}

func refuseCreation(asked kmsg.CreateTopicsRequestTopic, why error) kmsg.CreateTopicsResponseTopic {
	t := kmsg.NewCreateTopicsResponseTopic()
	t.Topic, t.ErrorCode, t.ErrorMessage = asked.Topic, kafka.ErrorCode(why), kafka.ErrorMessage(why)
	return t
}
