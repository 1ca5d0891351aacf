// Package metadatatest builds images for tests, by applying real records. It
// decides nothing: fencing a broker, for one, moves no leader.
package metadatatest

import (
	"fmt"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// ListenerName names the one listener of each broker.
const ListenerName = "INTERNAL"

// Cluster feeds a Store from one goroutine. Its methods panic on misuse.
type Cluster struct {
	Store *metadata.Store
}

// New returns a cluster with no brokers and no topics.
func New() *Cluster { return &Cluster{Store: metadata.NewStore()} }

// Image returns the latest image.
func (c *Cluster) Image() *metadata.Image { return c.Store.Image() }

// Apply commits records as one entry.
func (c *Cluster) Apply(records ...metadata.Record) {
	im := c.Image()
	data, err := metadata.Entry{Base: im.Revision, Records: records}.Encode()
	if err == nil {
		err = c.Store.Apply(im.Index+1, data)
	}
	if err != nil {
		panic(err)
	}
}

// AddBroker registers an unfenced broker at "node<id>:9092", anew if it was
// registered already, and returns its epoch.
func (c *Cluster) AddBroker(id int32, edits ...func(*metadata.Broker)) int64 {
	listener := metadata.Listener{Name: ListenerName, Host: fmt.Sprint("node", id), Port: 9092}
	b := &metadata.Broker{
		ID: id, Epoch: int64(c.Image().Index + 1), Incarnation: kafka.NewUUID(),
		Listeners: []metadata.Listener{listener}, NodeListener: ListenerName, NodeAddress: listener.Address(),
	}
	for _, edit := range edits {
		edit(b)
	}
	c.Apply(metadata.Record{RegisterBroker: b})
	return b.Epoch
}

// Fence marks a broker fenced.
func (c *Cluster) Fence(id int32) {
	c.Apply(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: id, Fenced: true}})
}

// Unfence marks a broker active.
func (c *Cluster) Unfence(id int32) {
	c.Apply(metadata.Record{ChangeBroker: &metadata.BrokerChange{ID: id}})
}

// AddTopic creates a topic with one partition per list of replicas. The first
// replica leads, all are in sync, and both epochs are 0.
func (c *Cluster) AddTopic(name string, config map[string]string, replicas ...[]int32) kafka.UUID {
	t := &metadata.Topic{Name: name, ID: kafka.NewUUID(), Config: config}
	for _, ids := range replicas {
		t.Partitions = append(t.Partitions, &metadata.Partition{Replicas: ids, ISR: ids, Leader: ids[0]})
	}
	c.Apply(metadata.Record{CreateTopic: t})
	return t.ID
}

// Change edits a copy of a partition and commits it. Unless edit sets them,
// the partition epoch rises, and so does the leader epoch if the leader changed.
func (c *Cluster) Change(tp kafka.TopicPartition, edit func(*metadata.Partition)) {
	t := c.Image().Topic(tp.Topic)
	old := t.Partition(tp.Partition)
	next := *old
	next.Replicas, next.ISR = slices.Clone(old.Replicas), slices.Clone(old.ISR)
	next.ELR, next.Candidates, next.History = slices.Clone(old.ELR), slices.Clone(old.Candidates), nil
	edit(&next)
	if next.PartitionEpoch == old.PartitionEpoch {
		next.PartitionEpoch++
	}
	if next.Leader != old.Leader && next.LeaderEpoch == old.LeaderEpoch {
		next.LeaderEpoch++
	}
	c.Apply(metadata.Record{ChangePartition: &metadata.PartitionChange{Topic: t.ID, Index: tp.Partition, State: next}})
}

// DeleteTopic deletes a topic.
func (c *Cluster) DeleteTopic(name string) {
	c.Apply(metadata.Record{DeleteTopic: &c.Image().Topic(name).ID})
}
