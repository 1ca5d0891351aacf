package group

import (
	"iter"
	"maps"
	"slices"
	"unique"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

// committed is one committed offset. A shard holds millions, so what most of
// them have in common is shared.
type committed struct {
	offset      int64
	time        int64 // in Unix milliseconds
	details     unique.Handle[commitDetails]
	leaderEpoch int32
}

type commitDetails struct {
	topicID  kafka.UUID
	metadata string
	expiry   int64 // in Unix milliseconds, if an old client chose it; else noExpiry
}

const noExpiry = -1

// groupOffsets holds a group's offsets, by topic name and partition.
type groupOffsets map[string]map[int32]committed

// offsetStore holds the offsets that are in effect, and no empty map.
type offsetStore struct {
	groups map[string]groupOffsets
	topics map[kafka.UUID]struct{} // every topic that may have one, or a pending one
}

func newOffsetStore() offsetStore {
	return offsetStore{groups: map[string]groupOffsets{}, topics: map[kafka.UUID]struct{}{}}
}

func newCommitted(v *schema.OffsetCommitValue) committed {
	details, leaderEpoch := commitDetails{v.TopicID, v.Metadata, noExpiry}, v.LeaderEpoch
	if v.Version == expiringOffsetVersion {
		details.expiry = v.ExpireTimestamp
	}
	if v.Version < 3 {
		leaderEpoch = int32(kafka.NoEpoch)
	}
	return committed{v.Offset, v.CommitTimestamp, unique.Make(details), leaderEpoch}
}

func (st offsetStore) put(id offsetID, c committed) {
	topics := st.groups[id.group]
	if topics == nil {
		topics = groupOffsets{}
		st.groups[id.group] = topics
	}
	partitions := topics[id.partition.Topic]
	if partitions == nil {
		partitions = map[int32]committed{}
		topics[id.partition.Topic] = partitions
	}
	partitions[id.partition.Partition] = c
	st.topics[c.details.Value().topicID] = struct{}{}
}

func (st offsetStore) remove(key *schema.OffsetCommitKey) {
	topics := st.groups[key.Group]
	delete(topics[key.Topic], key.Partition)
	if len(topics[key.Topic]) == 0 {
		delete(topics, key.Topic)
	}
	if len(topics) == 0 {
		delete(st.groups, key.Group)
	}
}

// expiringOffsetVersion is the one version of the record that holds an expiry
// time. It holds no topic id.
const expiringOffsetVersion = 1

func offsetKey(group, topic string, partition int32) *schema.OffsetCommitKey {
	return &schema.OffsetCommitKey{Version: schema.OffsetCommitKeyVersion, Group: group, Topic: topic, Partition: partition}
}

func (sh *shard) replayOffset(key *schema.OffsetCommitKey, v *schema.OffsetCommitValue) {
	defer sh.reweighAt(idOf(key), sh.weightAt(idOf(key)))
	if v == nil {
		sh.offsets.remove(key)
		sh.pending.remove(idOf(key))
		return
	}
	sh.offsets.put(idOf(key), newCommitted(v))
	supersede(sh.pending.of(idOf(key)))
	if sh.loaded {
		sh.ensureGroup(key.Group)
	}
}

// maxDeletionBytes bounds a batch of tombstones, far below the topic's limit.
const maxDeletionBytes = 128 << 10

// deleteOffsets deletes those of a group's offsets that doomed picks, in as
// many batches as that takes. A tombstone deletes a partition's pending offsets
// too, so doomed must pick all of them that could still take effect.
func (sh *shard) deleteOffsets(s *coordinator.Step, group string, doomed func(topic string, partition int32, c committed) bool) error {
	var batch []coordinator.Record
	size := 0
	for tp, c := range sh.offsetsOf(group) {
		spared := func(p pendingOffset) bool { return !p.superseded && !doomed(tp.Topic, tp.Partition, p.value) }
		if !doomed(tp.Topic, tp.Partition, c) || slices.ContainsFunc(sh.pending.groups[group][tp], spared) {
			continue
		}
		r := tombstone(offsetKey(group, tp.Topic, tp.Partition))
		batch, size = append(batch, r), size+len(r.Key)
		if size >= maxDeletionBytes {
			if err := s.Write(batch...); err != nil {
				return err
			}
			batch, size = nil, 0
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return s.Write(batch...)
}

// offsetsOf yields one offset for each partition in which a group has any: the
// one in effect, or else a pending one.
func (sh *shard) offsetsOf(group string) iter.Seq2[kafka.TopicPartition, committed] {
	return func(yield func(kafka.TopicPartition, committed) bool) {
		for tp, list := range sh.pending.groups[group] {
			if _, ok := sh.offsets.groups[group][tp.Topic][tp.Partition]; !ok && !yield(tp, list[0].value) {
				return
			}
		}
		for topic, partitions := range sh.offsets.groups[group] {
			for partition, c := range partitions {
				if !yield(kafka.TopicPartition{Topic: topic, Partition: partition}, c) {
					return
				}
			}
		}
	}
}

// groupsWithOffsets returns the groups that have offsets, in effect or pending.
func (sh *shard) groupsWithOffsets() []string {
	groups := slices.Collect(maps.Keys(sh.offsets.groups))
	for id := range sh.pending.groups {
		if sh.offsets.groups[id] == nil {
			groups = append(groups, id)
		}
	}
	return groups
}
