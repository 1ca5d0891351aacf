package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

// offsetsGate decides which topics of a request reach the group coordinator.
type offsetsGate struct {
	router *Router
	call   *server.Call
	op     kmsg.ACLOperation // that each topic needs
	byID   bool
	denial int16 // of the whole request, or 0
}

func (r *Router) offsetsGate(call *server.Call, groupOp kmsg.ACLOperation, group string, topicOp kmsg.ACLOperation, byID bool) offsetsGate {
	gate := offsetsGate{router: r, call: call, op: topicOp, byID: byID}
	if !r.may(call, groupOp, acl.Group, group) {
		gate.denial = groupDenied
	}
	return gate
}

// refusal returns the error code of a topic that may not pass, or 0.
func (g offsetsGate) refusal(name string, id kafka.UUID) int16 {
	if g.denial != 0 || g.router.Authorizer == nil {
		return g.denial
	}
	if g.byID {
		topic := g.router.Images.Image().TopicByID(id)
		if topic == nil { // The coordinator's image may be later, and have it.
			return kerr.UnknownTopicID.Code
		}
		name = topic.Name
	}
	if !g.router.may(g.call, g.op, acl.Topic, name) {
		return kerr.TopicAuthorizationFailed.Code
	}
	return 0
}

// closed reports whether nothing is left to ask the coordinator.
func (g offsetsGate) closed(passed, refused int) bool {
	return g.denial != 0 || passed == 0 && refused > 0
}

func (r *Router) offsetCommit(ctx context.Context, call *server.Call, req *kmsg.OffsetCommitRequest) kmsg.Response {
	gate := r.offsetsGate(call, acl.Read, req.Group, acl.Read, req.Version >= 10)
	var refused []kmsg.OffsetCommitResponseTopic
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.OffsetCommitRequestTopic) bool {
		code := gate.refusal(t.Topic, t.TopicID)
		if code == 0 {
			return false
		}
		topic := kmsg.OffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		refused = append(refused, topic)
		return true
	})
	if gate.closed(len(req.Topics), len(refused)) {
		return &kmsg.OffsetCommitResponse{Topics: refused}
	}
	resp := r.Groups.OffsetCommit(ctx, callerOf(call), req)
	resp.Topics = append(resp.Topics, refused...)
	return resp
}

func (r *Router) txnOffsetCommit(ctx context.Context, call *server.Call, req *kmsg.TxnOffsetCommitRequest) kmsg.Response {
	gate := offsetsGate{denial: txnDenied}
	if r.may(call, acl.Write, acl.TransactionalID, req.TransactionalID) {
		gate = r.offsetsGate(call, acl.Read, req.Group, acl.Read, req.Version >= 6)
	}
	var refused []kmsg.TxnOffsetCommitResponseTopic
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.TxnOffsetCommitRequestTopic) bool {
		code := gate.refusal(t.Topic, t.TopicID)
		if code == 0 {
			return false
		}
		topic := kmsg.TxnOffsetCommitResponseTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		refused = append(refused, topic)
		return true
	})
	if gate.closed(len(req.Topics), len(refused)) {
		return &kmsg.TxnOffsetCommitResponse{Topics: refused}
	}
	resp := r.Groups.TxnOffsetCommit(ctx, callerOf(call), req)
	resp.Topics = append(resp.Topics, refused...)
	return resp
}

func (r *Router) offsetDelete(ctx context.Context, call *server.Call, req *kmsg.OffsetDeleteRequest) kmsg.Response {
	gate := r.offsetsGate(call, acl.Delete, req.Group, acl.Read, false)
	if gate.denial != 0 {
		return &kmsg.OffsetDeleteResponse{ErrorCode: gate.denial}
	}
	var refused []kmsg.OffsetDeleteResponseTopic
	req.Topics = slices.DeleteFunc(req.Topics, func(t kmsg.OffsetDeleteRequestTopic) bool {
		code := gate.refusal(t.Topic, kafka.UUID{})
		if code == 0 {
			return false
		}
		topic := kmsg.OffsetDeleteResponseTopic{Topic: t.Topic}
		for _, p := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.OffsetDeleteResponseTopicPartition{Partition: p.Partition, ErrorCode: code})
		}
		refused = append(refused, topic)
		return true
	})
	if gate.closed(len(req.Topics), len(refused)) {
		return &kmsg.OffsetDeleteResponse{Topics: refused}
	}
	resp := r.Groups.OffsetDelete(ctx, callerOf(call), req)
	if resp.ErrorCode == 0 {
		resp.Topics = append(resp.Topics, refused...)
	}
	return resp
}
