package api

import (
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// brokerAddress is a broker as the clients of one listener reach it. It converts
// to the broker type of the Produce and Fetch replies too.
type brokerAddress = kmsg.MetadataResponseBroker

func addressOf(broker *metadata.Broker, listener string) (brokerAddress, bool) {
	at, ok := broker.Listener(listener)
	address := brokerAddress{NodeID: broker.ID, Host: at.Host, Port: int32(at.Port)}
	if broker.Rack != "" {
		address.Rack = &broker.Rack
	}
	return address, ok
}

// liveBrokers returns the unfenced brokers that have the listener, by id.
func liveBrokers(image *metadata.Image, listener string) (live []brokerAddress) {
	for _, broker := range image.Brokers() {
		if address, ok := addressOf(broker, listener); ok && !broker.Fenced {
			live = append(live, address)
		}
	}
	return live
}

func listed(brokers []brokerAddress, id int32) bool {
	return slices.ContainsFunc(brokers, func(b brokerAddress) bool { return b.NodeID == id })
}

// controllerFor picks the broker that clients send admin requests to. Any will
// do, since all forward; the real controller is named if it is one of them.
func (r *Router) controllerFor(live []brokerAddress) int32 {
	switch leader := r.Quorum.Status().Load().Leader; {
	case listed(live, leader):
		return leader
	case len(live) > 0:
		return live[0].NodeID
	}
	return kafka.NoNode
}

// leaderHints tells a client that came to the wrong broker where to go instead,
// which saves it a Metadata request (KIP-951).
type leaderHints struct {
	listener string
	brokers  []brokerAddress // of the leaders named so far
}

// leaderHint returns the leader to name beside err and its epoch, each of which may be -1.
func (r *Router) leaderHint(hints *leaderHints, tp kafka.TopicPartition, err error) (id, epoch int32) {
	if !errors.Is(err, kerr.NotLeaderForPartition) && !errors.Is(err, kerr.FencedLeaderEpoch) {
		return kafka.NoNode, int32(kafka.NoEpoch)
	}
	leader, leaderEpoch := r.Replicas.CurrentLeader(tp)
	if leader == kafka.NoNode {
		return leader, int32(leaderEpoch)
	}
	if broker := r.Images.Image().Broker(leader); broker != nil && !broker.Fenced {
		if address, ok := addressOf(broker, hints.listener); ok {
			if !listed(hints.brokers, leader) {
				hints.brokers = append(hints.brokers, address)
			}
			return leader, int32(leaderEpoch)
		}
	}
	return kafka.NoNode, int32(kafka.NoEpoch)
}
