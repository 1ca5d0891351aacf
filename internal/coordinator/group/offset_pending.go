package group

import (
	"fmt"
	"slices"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
	"highwater/internal/record"
)

// pendingOffset is an offset in a transaction that has not ended.
type pendingOffset struct {
	producerID int64
	value      committed
	// superseded is set once a later record of its key is in effect. The log's
	// order decides, and not the markers', because compaction goes by that.
	superseded bool
}

type offsetID struct {
	group     string
	partition kafka.TopicPartition
}

// pendingStore holds the offsets that await a marker, and no empty map or list.
type pendingStore struct {
	// Each list is in the log's order, and has at most one entry for a producer.
	groups    map[string]map[kafka.TopicPartition][]pendingOffset
	producers map[int64]map[offsetID]struct{}
}

func newPendingStore() pendingStore {
	return pendingStore{groups: map[string]map[kafka.TopicPartition][]pendingOffset{}, producers: map[int64]map[offsetID]struct{}{}}
}

func idOf(key *schema.OffsetCommitKey) offsetID {
	return offsetID{key.Group, kafka.TopicPartition{Topic: key.Topic, Partition: key.Partition}}
}

func (st pendingStore) of(id offsetID) []pendingOffset { return st.groups[id.group][id.partition] }

func (st pendingStore) has(group, topic string, partition int32) bool {
	return st.of(offsetID{group, kafka.TopicPartition{Topic: topic, Partition: partition}}) != nil
}

func (st pendingStore) put(id offsetID, producerID int64, value committed) {
	st.take(id, producerID)
	if st.groups[id.group] == nil {
		st.groups[id.group] = map[kafka.TopicPartition][]pendingOffset{}
	}
	if st.producers[producerID] == nil {
		st.producers[producerID] = map[offsetID]struct{}{}
	}
	st.groups[id.group][id.partition] = append(st.of(id), pendingOffset{producerID: producerID, value: value})
	st.producers[producerID][id] = struct{}{}
}

// take removes a producer's entry, if it has one, and returns it and those before it.
func (st pendingStore) take(id offsetID, producerID int64) (taken pendingOffset, earlier []pendingOffset) {
	list := st.of(id)
	i := slices.IndexFunc(list, func(p pendingOffset) bool { return p.producerID == producerID })
	if i < 0 {
		return pendingOffset{}, nil
	}
	taken = list[i]
	list = slices.Delete(list, i, i+1)
	if st.groups[id.group][id.partition] = list; len(list) == 0 {
		delete(st.groups[id.group], id.partition)
	}
	if len(st.groups[id.group]) == 0 {
		delete(st.groups, id.group)
	}
	if delete(st.producers[producerID], id); len(st.producers[producerID]) == 0 {
		delete(st.producers, producerID)
	}
	return taken, list[:i]
}

func (st pendingStore) remove(id offsetID) {
	for st.of(id) != nil {
		st.take(id, st.of(id)[0].producerID)
	}
}

func supersede(list []pendingOffset) {
	for i := range list {
		list[i].superseded = true
	}
}

// ReplayPending implements coordinator.Participant.
func (sh *shard) ReplayPending(producerID int64, r coordinator.Record) error {
	decoded, err := schema.DecodeKey(r.Key)
	if err != nil {
		return err
	}
	key, ok := decoded.(*schema.OffsetCommitKey)
	if !ok || r.Value == nil {
		return fmt.Errorf("%w: a transaction holds a %T that is no committed offset", schema.ErrUnknown, decoded)
	}
	return replay(r, func(v *schema.OffsetCommitValue) {
		defer sh.reweighAt(idOf(key), sh.weightAt(idOf(key)))
		sh.pending.put(idOf(key), producerID, newCommitted(v))
		sh.offsets.topics[v.TopicID] = struct{}{}
		if sh.loaded {
			sh.ensureGroup(key.Group)
		}
	})
}

// ReplayMarker implements coordinator.Participant.
func (sh *shard) ReplayMarker(m record.Marker) {
	for id := range sh.pending.producers[m.ProducerID] {
		before := sh.weightAt(id)
		if p, earlier := sh.pending.take(id, m.ProducerID); m.Commit && !p.superseded {
			supersede(earlier)
			sh.offsets.put(id, p.value)
		}
		sh.reweighAt(id, before)
	}
}
