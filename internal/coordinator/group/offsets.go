package group

import (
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
	topics map[kafka.UUID]struct{} // every topic that may have one
}

func newOffsetStore() offsetStore {
	return offsetStore{groups: map[string]groupOffsets{}, topics: map[kafka.UUID]struct{}{}}
}

func (st offsetStore) put(key *schema.OffsetCommitKey, v *schema.OffsetCommitValue) {
	topics := st.groups[key.Group]
	if topics == nil {
		topics = groupOffsets{}
		st.groups[key.Group] = topics
	}
	partitions := topics[key.Topic]
	if partitions == nil {
		partitions = map[int32]committed{}
		topics[key.Topic] = partitions
	}
	details, leaderEpoch := commitDetails{v.TopicID, v.Metadata, noExpiry}, v.LeaderEpoch
	if v.Version == expiringOffsetVersion {
		details.expiry = v.ExpireTimestamp
	}
	if v.Version < 3 {
		leaderEpoch = int32(kafka.NoEpoch)
	}
	partitions[key.Partition] = committed{v.Offset, v.CommitTimestamp, unique.Make(details), leaderEpoch}
	st.topics[v.TopicID] = struct{}{}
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
	if v == nil {
		sh.offsets.remove(key)
		return
	}
	sh.offsets.put(key, v)
	if sh.loaded {
		sh.ensureGroup(key.Group)
	}
}

// maxDeletionBytes bounds a batch of tombstones, far below the topic's limit.
const maxDeletionBytes = 128 << 10

// deleteOffsets deletes those of a group's offsets that doomed picks, in as
// many batches as that takes.
func (sh *shard) deleteOffsets(s *coordinator.Step, group string, doomed func(topic string, partition int32, c committed) bool) error {
	var batch []coordinator.Record
	size := 0
	for topic, partitions := range sh.offsets.groups[group] {
		for partition, c := range partitions {
			if !doomed(topic, partition, c) {
				continue
			}
			r := tombstone(offsetKey(group, topic, partition))
			batch, size = append(batch, r), size+len(r.Key)
			if size >= maxDeletionBytes {
				if err := s.Write(batch...); err != nil {
					return err
				}
				batch, size = nil, 0
			}
		}
	}
	if len(batch) == 0 {
		return nil
	}
	return s.Write(batch...)
}
