package api

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) deleteTopics(ctx context.Context, call *server.Call, req *kmsg.DeleteTopicsRequest) kmsg.Response {
	resp := kmsg.NewPtrDeleteTopicsResponse()
	topics, repeated := distinct(doomedTopics(req), doomedKeyOf)
	answers := screened(topics,
		func(t kmsg.DeleteTopicsRequestTopic) error {
			if repeated[doomedKeyOf(t)] {
				return errNamedTwice
			}
			return r.checkDeletion(call, t)
		},
		func(t kmsg.DeleteTopicsRequestTopic, why error) kmsg.DeleteTopicsResponseTopic {
			known := r.Images.Image().TopicByID(t.TopicID)
			if known != nil && errors.Is(why, kerr.TopicAuthorizationFailed) && r.sees(call, acl.Describe, acl.Topic, known.Name) {
				t.Topic = &known.Name
			}
			return refuseDeletion(t, why)
		},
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

type doomedKey struct {
	name  string
	named bool
	id    [16]byte
}

func doomedKeyOf(t kmsg.DeleteTopicsRequestTopic) doomedKey {
	if t.Topic == nil {
		return doomedKey{id: t.TopicID}
	}
	return doomedKey{*t.Topic, true, t.TopicID}
}

// checkDeletion tells whoever may describe a name whether its topic exists.
func (r *Router) checkDeletion(call *server.Call, asked kmsg.DeleteTopicsRequestTopic) error {
	if (asked.Topic == nil) == kafka.UUID(asked.TopicID).IsZero() {
		return kafka.Errorf(kerr.InvalidRequest, "give either a topic's name or its id")
	}
	if r.seesCluster(call, acl.Delete) {
		return nil
	}
	image := r.Images.Image()
	known, unknown := image.TopicByID(asked.TopicID), kerr.UnknownTopicID
	if asked.Topic != nil {
		if err := r.checkTopic(call, acl.Describe, *asked.Topic); err != nil {
			return err
		}
		known, unknown = image.Topic(*asked.Topic), kerr.UnknownTopicOrPartition
	}
	switch {
	case known != nil:
		return r.checkTopic(call, acl.Delete, known.Name)
	case !call.Listener.Controller:
		return nil // The controller may know it, and checks again.
	case asked.Topic != nil && r.sees(call, acl.Delete, acl.Topic, *asked.Topic):
		return nil // Only the active controller can say that it is missing.
	}
	return unknown // It must not turn up after the check.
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
