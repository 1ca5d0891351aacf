package api

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

func (r *Router) metadata(ctx context.Context, call *server.Call, req *kmsg.MetadataRequest) kmsg.Response {
	if req.Version < 12 && slices.ContainsFunc(req.Topics, isNotByName) { // The field for ids is older than its use.
		return refuseIDs(req)
	}
	asked := askedTopics(req)
	view := clusterView{image: r.Images.Image(), version: req.Version, denied: make(map[askedTopic]bool)}
	for _, topic := range asked {
		if topic.id.IsZero() && !r.may(call, acl.Describe, acl.Topic, topic.name) {
			view.denied[topic] = true
		}
	}
	if r.AutoCreateTopics && (req.AllowAutoTopicCreation || req.Version < 4) {
		if missing := r.creatable(call, &view, asked); len(missing) > 0 {
			view.refused = r.autoCreate(ctx, call, missing)
			view.image = r.Images.Image()
		}
	}
	view.live = liveBrokers(view.image, call.Listener.Name)

	resp := kmsg.NewPtrMetadataResponse()
	resp.Brokers, resp.ControllerID, resp.ClusterID = view.live, r.controllerFor(view.live), new(r.clusterID())
	if req.Topics == nil || req.Version == 0 && len(req.Topics) == 0 {
		for topic := range view.image.Topics() {
			if r.sees(call, acl.Describe, acl.Topic, topic.Name) {
				resp.Topics = append(resp.Topics, view.describe(topic))
			}
		}
	}
	for _, topic := range asked {
		if known := view.image.TopicByID(topic.id); known != nil && !r.may(call, acl.Describe, acl.Topic, known.Name) {
			view.denied[topic] = true
		}
		resp.Topics = append(resp.Topics, view.lookUp(topic))
	}

	if req.IncludeClusterAuthorizedOperations {
		resp.AuthorizedOperations = r.clusterOperations(call)
	}
	for i := range resp.Topics {
		if t := &resp.Topics[i]; req.IncludeTopicAuthorizedOperations && t.Topic != nil && t.ErrorCode != kerr.TopicAuthorizationFailed.Code {
			t.AuthorizedOperations = r.operations(call, acl.Topic, *t.Topic)
		}
	}
	return resp
}

// askedTopic is a topic by id or, if that is zero, by name.
type askedTopic struct {
	name string
	id   kafka.UUID
}

func isByID(t kmsg.MetadataRequestTopic) bool      { return !kafka.UUID(t.TopicID).IsZero() }
func isNotByName(t kmsg.MetadataRequestTopic) bool { return isByID(t) || t.Topic == nil }

func refuseIDs(req *kmsg.MetadataRequest) kmsg.Response {
	resp := kmsg.NewPtrMetadataResponse()
	for _, asked := range req.Topics {
		t := kmsg.NewMetadataResponseTopic()
		t.Topic, t.TopicID, t.ErrorCode = cmp.Or(asked.Topic, new("")), asked.TopicID, kerr.InvalidRequest.Code
		resp.Topics = append(resp.Topics, t)
	}
	return resp
}

// askedTopics drops repeats, each of which could cost a whole topic's reply. As
// in Kafka, names do not count in a request that has an id.
func askedTopics(req *kmsg.MetadataRequest) (asked []askedTopic) {
	seen, hasIDs := make(map[askedTopic]bool), slices.ContainsFunc(req.Topics, isByID)
	for _, t := range req.Topics {
		topic := askedTopic{id: t.TopicID}
		if topic.id.IsZero() && t.Topic != nil {
			topic.name = *t.Topic
		}
		if !seen[topic] && isByID(t) == hasIDs {
			seen[topic] = true
			asked = append(asked, topic)
		}
	}
	return asked
}

// creatable leaves out an internal topic that has no coordinator here, and notes
// in the view those that the caller may not create.
func (r *Router) creatable(call *server.Call, view *clusterView, asked []askedTopic) (names []string) {
	for _, t := range asked {
		switch _, coordinated := r.InternalTopics[t.name]; {
		case view.denied[t] || view.image.Topic(t.name) != nil || kafka.ValidateTopicName(t.name) != nil:
		case r.checkCreation(call, t.name) != nil:
			view.denied[t] = true
		case coordinated || !kafka.IsInternalTopic(t.name):
			names = append(names, t.name)
		}
	}
	return names
}
