package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/server"
)

// The kinds of key that have a coordinator.
const (
	groupKey       = 0
	transactionKey = 1
)

func (r *Router) findCoordinator(ctx context.Context, call *server.Call, req *kmsg.FindCoordinatorRequest) kmsg.Response {
	topic, refused := coordinatorTopic(req.CoordinatorType)
	if refused == nil {
		refused = r.ensureInternal(ctx, call, topic)
	}
	image := r.Images.Image()
	find := func(key string) kmsg.FindCoordinatorResponseCoordinator {
		at, err := noCoordinator, refused
		if err == nil {
			at, err = coordinatorOf(image, topic, key, call.Listener.Name)
		}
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
	answered := make(map[string]bool) // A repeat costs its sender one byte, and would cost us a hundred.
	for _, key := range req.CoordinatorKeys {
		if !answered[key] {
			answered[key] = true
			resp.Coordinators = append(resp.Coordinators, find(key))
		}
	}
	return resp
}

// coordinatorTopic names the topic whose leaders coordinate a kind of key.
func coordinatorTopic(keyType int8) (string, error) {
	switch keyType {
	case groupKey:
		return kafka.OffsetsTopic, nil
	case transactionKey:
		return kafka.TransactionsTopic, nil
	}
	return "", kafka.Errorf(kerr.InvalidRequest, "keys of type %d have no coordinator", keyType)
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
