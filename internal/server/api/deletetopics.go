package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) deleteTopics(ctx context.Context, call *server.Call, req *kmsg.DeleteTopicsRequest) kmsg.Response {
	resp := kmsg.NewPtrDeleteTopicsResponse()
	answers := screened(doomedTopics(req),
		func(t kmsg.DeleteTopicsRequestTopic) error { return r.checkDeletion(call, t) },
		refuseDeletion,
		func(permitted []kmsg.DeleteTopicsRequestTopic) []kmsg.DeleteTopicsResponseTopic {
			setDoomedTopics(req, permitted)
			resp = r.deletePermittedTopics(ctx, call, req)
			return resp.Topics
		})
	resp.Topics = answers
	return resp
}

// doomedTopics gives those of any version in the latest's form.
func doomedTopics(req *kmsg.DeleteTopicsRequest) []kmsg.DeleteTopicsRequestTopic {
	topics := req.Topics
	for _, name := range req.TopicNames {
		topics = append(topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	return topics
}

func setDoomedTopics(req *kmsg.DeleteTopicsRequest, topics []kmsg.DeleteTopicsRequestTopic) {
	if req.Version >= 6 {
		req.Topics = topics
		return
	}
	req.TopicNames = nil
	for _, t := range topics {
		req.TopicNames = append(req.TopicNames, *t.Topic)
	}
}

func (r *Router) checkDeletion(call *server.Call, asked kmsg.DeleteTopicsRequestTopic) error {
	switch known := r.Images.Image().TopicByID(asked.TopicID); {
	case r.seesCluster(call, acl.Delete):
		return nil
	case asked.Topic != nil: // The reply says whether it existed.
		if err := r.checkTopic(call, acl.Delete, *asked.Topic); err != nil {
			return err
		}
		return r.checkTopic(call, acl.Describe, *asked.Topic)
	case known != nil:
		return r.checkTopic(call, acl.Delete, known.Name)
	case call.Listener.Controller && !kafka.UUID(asked.TopicID).IsZero():
		return kerr.UnknownTopicID // It must not turn up after the check.
	}
	return nil // The controller may know it, and checks again.
}

func (r *Router) deletePermittedTopics(ctx context.Context, call *server.Call, req *kmsg.DeleteTopicsRequest) *kmsg.DeleteTopicsResponse {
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
	for _, topic := range doomedTopics(req) {
		resp.Topics = append(resp.Topics, refuseDeletion(topic, err))
	}
	return resp
}

func refuseDeletion(asked kmsg.DeleteTopicsRequestTopic, why error) kmsg.DeleteTopicsResponseTopic {
	return kmsg.DeleteTopicsResponseTopic{
		Topic: asked.Topic, TopicID: asked.TopicID, ErrorCode: kafka.ErrorCode(why), ErrorMessage: kafka.ErrorMessage(why),
	}
}
