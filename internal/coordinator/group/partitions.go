package group

import (
	"maps"
	"slices"

	"highwater/internal/coordinator/group/assignor"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// partitionSet holds partitions. Where they are a member's, each maps to the
// epoch at which the member got it.
type partitionSet map[kafka.PartitionID]int32

func (ps partitionSet) has(p kafka.PartitionID) bool {
	_, ok := ps[p]
	return ok
}

func (ps partitionSet) overlaps(other partitionSet) bool {
	for p := range ps {
		if other.has(p) {
			return true
		}
	}
	return false
}

func (ps partitionSet) within(other partitionSet) bool {
	for p := range ps {
		if !other.has(p) {
			return false
		}
	}
	return true
}

func (ps partitionSet) same(other partitionSet) bool {
	return len(ps) == len(other) && ps.within(other)
}

func (ps partitionSet) add(topic kafka.UUID, indexes []int32) {
	for _, index := range indexes {
		ps[kafka.PartitionID{Topic: topic, Index: index}] = 0
	}
}

// addNamed adds those of a topic's partitions that exist.
func (ps partitionSet) addNamed(image *metadata.Image, name string, indexes []int32) {
	topic := image.Topic(name)
	for _, index := range indexes {
		if topic.Partition(index) != nil {
			ps[kafka.PartitionID{Topic: topic.ID, Index: index}] = 0
		}
	}
}

// byTopic returns the set as records hold it, in order.
func (ps partitionSet) byTopic() []schema.TopicPartitions {
	var topics []schema.TopicPartitions
	for _, p := range slices.SortedFunc(maps.Keys(ps), kafka.PartitionID.Compare) {
		if len(topics) == 0 || topics[len(topics)-1].TopicID != p.Topic {
			topics = append(topics, schema.TopicPartitions{TopicID: p.Topic})
		}
		t := &topics[len(topics)-1]
		t.Partitions, t.AssignmentEpochs = append(t.Partitions, p.Index), append(t.AssignmentEpochs, ps[p])
	}
	return topics
}

// setFromRecord is the inverse of byTopic. Partitions with no epoch get fallback.
func setFromRecord(topics []schema.TopicPartitions, fallback int32) partitionSet {
	ps := partitionSet{}
	for _, t := range topics {
		for i, index := range t.Partitions {
			epoch := fallback
			if i < len(t.AssignmentEpochs) {
				epoch = t.AssignmentEpochs[i]
			}
			ps[kafka.PartitionID{Topic: t.TopicID, Index: index}] = epoch
		}
	}
	return ps
}

func setFromTarget(target assignor.Assignment) partitionSet {
	ps := partitionSet{}
	for topic, indexes := range target {
		ps.add(topic, indexes)
	}
	return ps
}
