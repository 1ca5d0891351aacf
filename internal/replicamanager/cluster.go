package replicamanager

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/peer"
	"highwater/internal/quota"
	"highwater/internal/watch"
)

// clusterView answers partitions' and fetchers' questions from the latest image.
type clusterView struct {
	images   *watch.Value[*metadata.Image]
	listener string
	epoch    func() int64
	dirs     *dirs.Manager
	self     int32
	throttle *quota.Bucket
}

// Endpoint implements fetcher.Cluster.
func (v clusterView) Endpoint(node int32) (peer.Endpoint, bool) {
	broker := v.images.Load().Broker(node)
	if broker == nil {
		return peer.Endpoint{}, false
	}
	listener, ok := broker.Listener(v.listener)
	if !ok {
		return peer.Endpoint{}, false
	}
	return peer.Endpoint{Listener: listener.Name, Address: listener.Address()}, true
}

// BrokerEpoch implements fetcher.Cluster.
func (v clusterView) BrokerEpoch() int64 { return v.epoch() }

// CheckpointStarts implements fetcher.Cluster.
func (v clusterView) CheckpointStarts(dir string) error { return v.dirs.CheckpointStarts(dir) }

// Throttle implements fetcher.Cluster. Writes wait for an in-sync replica, so it is never throttled.
func (v clusterView) Throttle(p *partition.Partition) *quota.Bucket {
	if !p.Log().Config().FollowerThrottled.Has(p.Name().Partition, v.self) || v.throttle.Rate() == 0 {
		return nil
	}
	if state := v.images.Load().Partition(p.Name()); state != nil && slices.Contains(state.ISR, v.self) {
		return nil
	}
	return v.throttle
}

// eligible keeps out of the ISR a broker that is fenced or stopping, or whose
// log was seen before it restarted. Fetches below v15 carry no epoch.
func (v clusterView) eligible(node int32, brokerEpoch int64) bool {
	broker := v.images.Load().Broker(node)
	return broker.Active() && (brokerEpoch == broker.Epoch || brokerEpoch == kafka.NoBrokerEpoch)
}

// offline also covers a replica that is unfit for the ISR.
func (v clusterView) offline(name kafka.TopicPartition, node int32) bool {
	state := v.images.Load().Partition(name)
	return state != nil && (slices.Contains(state.Offline, node) || state.Bars(node))
}
