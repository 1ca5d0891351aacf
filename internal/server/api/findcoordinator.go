package api

import (
	"context"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

// keyKinds has the kinds of key that have a coordinator, by their number.
var keyKinds = map[int8]struct {
	topic    string // whose leaders coordinate
	resource kmsg.ACLResourceType
	denial   error
}{
	0: {kafka.OffsetsTopic, acl.Group, kerr.GroupAuthorizationFailed},
	1: {kafka.TransactionsTopic, acl.TransactionalID, kerr.TransactionalIDAuthorizationFailed},
}

func (r *Router) findCoordinator(ctx context.Context, call *server.Call, req *kmsg.FindCoordinatorRequest) kmsg.Response {
	kind, known := keyKinds[req.CoordinatorType]
	// Only a key that may be described has the topic created.
	ensureTopic := sync.OnceValue(func() error { return r.ensureInternal(ctx, call, kind.topic) })
	locate := func(key string) (brokerAddress, error) {
		if !known {
			return noCoordinator, kafka.Errorf(kerr.InvalidRequest, "keys of type %d have no coordinator", req.CoordinatorType)
		}
		if !r.may(call, acl.Describe, kind.resource, key) {
			return noCoordinator, kind.denial
		}
		if err := ensureTopic(); err != nil {
			return noCoordinator, err
		}
		return coordinatorOf(r.Images.Image(), kind.topic, key, call.Listener.Name)
	}
	find := func(key string) kmsg.FindCoordinatorResponseCoordinator {
		at, err := locate(key)
		return kmsg.FindCoordinatorResponseCoordinator{
			Key: key, NodeID: at.NodeID, Host: at.Host, Port: at.Port,
			ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err),
		}
	}

	resp := kmsg.NewPtrFindCoordinatorResponse()
	if req.Version < 4 {
		only := find(req.CoordinatorKey)
		resp.NodeID, resp.Host, resp.Port = only.NodeID, only.Host, only.Port
		resp.ErrorCode, resp.ErrorMessage = only.ErrorCode, only.ErrorMessage
	}
	mentioned := make(map[string]int) // A repeat costs its sender one byte, and costs us a hundred.
	for _, key := range req.CoordinatorKeys {
		if mentioned[key]++; mentioned[key] <= maxMentions {
			resp.Coordinators = append(resp.Coordinators, find(key))
		}
	}
	return resp
}

var noCoordinator = brokerAddress{NodeID: kafka.NoNode, Port: -1}

func coordinatorOf(image *metadata.Image, topicName, key, listener string) (brokerAddress, error) {
	topic := image.Topic(topicName)
	if topic == nil {
		return noCoordinator, kafka.Errorf(kerr.CoordinatorNotAvailable, "%s is being created", topicName)
	}
	index := coordinator.PartitionFor(key, len(topic.Partitions))
	if leader := image.Broker(topic.Partitions[index].Leader); leader != nil && !leader.Fenced {
		if address, ok := addressOf(leader, listener); ok {
			return address, nil
		}
	}
	return noCoordinator, kafka.Errorf(kerr.CoordinatorNotAvailable, "%s-%d has no live leader with the listener %s", topicName, index, listener)
}
