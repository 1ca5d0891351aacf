package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

// offsetFetch refuses each topic that is named and may not be described. A
// request for all of a group's topics gets those that may.
func (r *Router) offsetFetch(ctx context.Context, call *server.Call, req *kmsg.OffsetFetchRequest) kmsg.Response {
	switch {
	case r.Authorizer == nil:
		return r.Groups.OffsetFetch(ctx, callerOf(call), req)
	case req.Version < 8:
		return r.fetchUnbatchedOffsets(ctx, call, req)
	}
	resp := kmsg.NewPtrOffsetFetchResponse()
	for _, asked := range req.Groups {
		resp.Groups = append(resp.Groups, r.fetchGroupOffsets(ctx, call, *req, asked))
	}
	return resp
}

func (r *Router) fetchGroupOffsets(
	ctx context.Context, call *server.Call, req kmsg.OffsetFetchRequest, asked kmsg.OffsetFetchRequestGroup,
) kmsg.OffsetFetchResponseGroup {
	gate := r.offsetsGate(call, acl.Describe, asked.Group, acl.Describe, req.Version >= 10)
	if gate.denial != 0 {
		return kmsg.OffsetFetchResponseGroup{Group: asked.Group, ErrorCode: gate.denial}
	}
	var refused []kmsg.OffsetFetchResponseGroupTopic
	asked.Topics = slices.DeleteFunc(asked.Topics, func(t kmsg.OffsetFetchRequestGroupTopic) bool {
		code := gate.refusal(t.Topic, t.TopicID)
		if code == 0 {
			return false
		}
		topic := kmsg.OffsetFetchResponseGroupTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, index := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition(refusedOffset(index, code)))
		}
		refused = append(refused, topic)
		return true
	})
	req.Groups = []kmsg.OffsetFetchRequestGroup{asked}
	found := r.Groups.OffsetFetch(ctx, callerOf(call), &req).Groups[0]
	if asked.Topics == nil {
		found.Topics = slices.DeleteFunc(found.Topics, func(t kmsg.OffsetFetchResponseGroupTopic) bool {
			return !r.sees(call, acl.Describe, acl.Topic, t.Topic)
		})
	}
	if found.ErrorCode == 0 {
		found.Topics = append(found.Topics, refused...)
	}
	return found
}

func (r *Router) fetchUnbatchedOffsets(ctx context.Context, call *server.Call, req *kmsg.OffsetFetchRequest) kmsg.Response {
	gate := r.offsetsGate(call, acl.Describe, req.Group, acl.Describe, false)
	var refused []kmsg.OffsetFetchResponseTopic
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.OffsetFetchRequestTopic) bool {
		code := gate.refusal(t.Topic, kafka.UUID{})
		if code == 0 {
			return false
		}
		topic := kmsg.OffsetFetchResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			topic.Partitions = append(topic.Partitions, refusedOffset(index, code))
		}
		refused = append(refused, topic)
		return true
	})
	resp := &kmsg.OffsetFetchResponse{ErrorCode: gate.denial}
	if gate.denial == 0 {
		resp = r.Groups.OffsetFetch(ctx, callerOf(call), req)
	}
	if req.Topics == nil {
		resp.Topics = slices.DeleteFunc(resp.Topics, func(t kmsg.OffsetFetchResponseTopic) bool {
			return !r.sees(call, acl.Describe, acl.Topic, t.Topic)
		})
	}
	if resp.ErrorCode == 0 || req.Version < 2 { // Version 1 has no field for the group's error.
		resp.Topics = append(resp.Topics, refused...)
	}
	return resp
}

func refusedOffset(partition int32, code int16) kmsg.OffsetFetchResponseTopicPartition {
	return kmsg.OffsetFetchResponseTopicPartition{
		Partition: partition, Offset: int64(kafka.NoOffset), LeaderEpoch: int32(kafka.NoEpoch), Metadata: new(""), ErrorCode: code,
	}
}
