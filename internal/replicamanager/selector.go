package replicamanager

import (
	"highwater/internal/kafka"
)

// Selector names the replica that a consumer should read.
type Selector interface {
	// Select returns one of candidates. The first is the leader, and the others
	// are in-sync followers that hold the offset that the consumer wants.
	Select(consumerRack string, candidates []Candidate) int32
	Close()
}

// Candidate is a replica that could serve a consumer.
type Candidate struct {
	NodeID int32
	Rack   string
	End    kafka.Offset
}

// RackSelector prefers the consumer's rack: the leader if it is there, or else
// the follower there with the longest log.
type RackSelector struct{}

// Select implements Selector.
func (RackSelector) Select(consumerRack string, candidates []Candidate) int32 {
	best := Candidate{NodeID: candidates[0].NodeID, End: kafka.NoOffset}
	for _, c := range candidates {
		if consumerRack != "" && c.Rack == consumerRack && c.End > best.End {
			best = c
		}
	}
	return best.NodeID
}

// Close implements Selector.
func (RackSelector) Close() {}

// preferredReplica returns the follower to send a consumer to, or NoNode.
func (m *Manager) preferredReplica(params FetchParams, r *Read) int32 {
	if m.Selector == nil || params.fromFollower() || !params.AllowFollower {
		return kafka.NoNode
	}
	image := m.Images.Load()
	var candidates []Candidate
	for _, holder := range r.replica.Holders(r.Offset) {
		broker := image.Broker(holder.NodeID)
		if broker.Active() {
			candidates = append(candidates, Candidate{NodeID: holder.NodeID, Rack: broker.Rack, End: holder.End})
		}
	}
	if len(candidates) > 1 && candidates[0].NodeID == m.settings.NodeID {
		if chosen := m.Selector.Select(params.Rack, candidates); chosen != m.settings.NodeID {
			return chosen
		}
	}
	return kafka.NoNode
}
