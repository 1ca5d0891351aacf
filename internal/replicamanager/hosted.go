package replicamanager

import (
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

// hosted is the register of this broker's replicas. Only the holder of
// Manager.changes writes to it, and so may read it without mu.
type hosted struct {
	mu     sync.RWMutex
	topics map[string]*topic
	open   bool // the stored logs have been entered
}

// topic is what the hosted partitions of one topic share. It goes with the
// last of them, and takes its metrics along.
type topic struct {
	name string
	id   kafka.UUID
	// partitions holds nil for one that is offline.
	partitions map[int32]*partition.Partition

	// These two are guarded by Manager.changes.
	seen   *metadata.Topic // nil if no image has held the topic
	config *topicconfig.Config

	messagesIn, bytesIn, bytesOut, replicationBytesOut atomic.Int64
	failedWrites, failedReads                          atomic.Int64
}

func (t *topic) countProduced(batch record.Batch) {
	t.messagesIn.Add(int64(batch.Count()))
	t.bytesIn.Add(int64(len(batch)))
}

// replica is a hosted partition that is online.
type replica struct {
	*partition.Partition
	topic *topic
}

// find returns the topic and, unless it is offline, the partition.
func (h *hosted) find(name kafka.TopicPartition) (r replica, ok bool) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	if r.topic = h.topics[name.Topic]; r.topic != nil {
		r.Partition, ok = r.topic.partitions[name.Partition]
	}
	return r, ok
}

// all returns every replica that is online.
func (h *hosted) all() []replica {
	h.mu.RLock()
	defer h.mu.RUnlock()
	var all []replica
	for _, t := range h.topics {
		for _, p := range t.partitions {
			if p != nil {
				all = append(all, replica{p, t})
			}
		}
	}
	return all
}

// each visits every replica. visit must not use h.
func (h *hosted) each(visit func(t *topic, index int32, online bool)) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, t := range h.topics {
		for index, p := range t.partitions {
			visit(t, index, p != nil)
		}
	}
}

// census says of each topic whether it has a partition online, and returns the
// number of partitions that are offline.
func (h *hosted) census() (serving map[*topic]bool, offline int) {
	serving = map[*topic]bool{}
	h.each(func(t *topic, _ int32, online bool) {
		serving[t] = serving[t] || online
		if !online {
			offline++
		}
	})
	return serving, offline
}

// add enters a partition of t, which is offline if p is nil.
func (h *hosted) add(t *topic, index int32, p *partition.Partition) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.topics[t.name], t.partitions[index] = t, p
}

func (h *hosted) remove(t *topic, index int32) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(t.partitions, index)
	if len(t.partitions) == 0 {
		delete(h.topics, t.name)
	}
}

func (h *hosted) markOpen() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open = true
}

func (h *hosted) isOpen() bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.open
}

var errHung = kafka.Errorf(kerr.KafkaStorageError, "%w", dirs.ErrHung)

// replica returns a hosted partition, or the error that tells a client where
// to look instead. A zero id matches any topic of that name.
func (m *Manager) replica(name kafka.TopicPartition, id kafka.UUID) (replica, error) {
	r, ok := m.hosted.find(name)
	switch {
	case !ok && m.Images.Load().Partition(name) == nil:
		return replica{}, kerr.UnknownTopicOrPartition
	case !ok:
		return replica{}, kerr.NotLeaderForPartition
	case !id.IsZero() && id != r.topic.id:
		return replica{}, kerr.InconsistentTopicID
	case r.Partition == nil:
		return replica{}, kerr.KafkaStorageError
	case m.Dirs.ConditionOf(r.Log()).Hung:
		return replica{}, errHung
	}
	return r, nil
}

func (m *Manager) stillHosts(r replica) bool {
	now, _ := m.hosted.find(r.Name())
	return now.Partition == r.Partition
}
