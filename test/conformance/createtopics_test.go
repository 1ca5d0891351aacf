//go:build conformance

package conformance

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

type newTopic = kmsg.CreateTopicsRequestTopic

func counted(name string, partitions int32, factor int16, settings ...configEdit) newTopic {
	t := newTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: factor}
	for _, e := range settings {
		t.Configs = append(t.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: e.Name, Value: e.Value})
	}
	return t
}

func placed(name string, replicas ...[]int32) newTopic {
	t := counted(name, -1, -1)
	for partition, ids := range replicas {
		t.ReplicaAssignment = append(t.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: ids})
	}
	return t
}

func createTopicsRequest(topics ...newTopic) *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Topics: topics, TimeoutMillis: requestTimeoutMillis}
}

// create compares the reply, and deletes what was created after the story.
func create(c caller, topics ...newTopic) {
	c.connection().side.createsWithStoredMinISR()
	for _, t := range change(c, createTopicsRequest(topics...)).Topics {
		if t.ErrorCode == 0 {
			c.connection().side.deleteLater(t.Topic)
		}
	}
}

func TestCreateTopics(t *testing.T) {
	cases := api(t, kmsg.CreateTopics)

	cases.story("by count, by default and by assignment", func(s *side) {
		a, b, c := s.name("counted"), s.name("default"), s.name("placed")
		create(s, counted(a, 2, 1, setTo("retention.ms", "1000000")), counted(b, -1, -1), placed(c, []int32{1}))
		s.showTopics(a, b, c)
		create(s, counted(a, 1, 1))
	})

	cases.from(1).story("only validated", func(s *side) {
		s.createsWithStoredMinISR()
		orders := s.createTopic("orders", 1)
		request := createTopicsRequest(counted(s.name("fine"), 3, 1, setTo("cleanup.policy", "compact")), counted(orders.name, 1, 1), counted(s.name("bad"), 0, 1))
		request.ValidateOnly = true
		change(s, request)
		s.showTopics(s.name("fine"))
	})

	cases.story("bad names", func(s *side) {
		s.createTopic("a.b", 1)
		tooLong := s.name(strings.Repeat("x", 250-len(s.name(""))))
		for _, name := range []string{"", ".", "..", s.name("a b"), s.name("é"), tooLong, s.name("a_b"), "__cluster_metadata", "__consumer_offsets"} {
			ask(s, createTopicsRequest(counted(name, 1, 1)))
		}
		ask(s, createTopicsRequest(counted(s.name("twice"), 1, 1), counted(s.name("twice"), 2, 1)))
		ask(s, createTopicsRequest())
	})

	cases.newest().story("the longest name, and two that collide", func(s *side) {
		create(s, counted(s.name(strings.Repeat("x", 249-len(s.name("")))), 1, 1))
		s.differs("Two new topics of one request collide on `.` and `_`", "CreateTopics.Topics[a_b].ErrorCode", "NONE", "INVALID_TOPIC_EXCEPTION")
		s.use(kmsg.CreateTopics, 4)
		create(s, counted(s.name("a.b"), 1, 1), counted(s.name("a_b"), 1, 1))
	})

	cases.story("bad numbers and settings", func(s *side) {
		ask(s, createTopicsRequest(
			counted(s.name("no-partitions"), 0, 1), counted(s.name("negative-partitions"), -2, 1), counted(s.name("neither"), 0, 0),
			counted(s.name("no-replicas"), 1, 0), counted(s.name("negative-replicas"), 1, -2), counted(s.name("many-replicas"), 1, 50),
			counted(s.name("unknown-key"), 1, 1, setTo("colour", "red")), counted(s.name("bad-value"), 1, 1, setTo("retention.ms", "soon")),
			counted(s.name("null-value"), 1, 1, unset("retention.ms")), counted(s.name("bad-all"), 0, 0, setTo("colour", "red")),
			counted(s.name("contradiction"), 1, 1, setTo("min.compaction.lag.ms", "9"), setTo("max.compaction.lag.ms", "8")),
		))
	})

	cases.newest().story("how settings are read", func(s *side) {
		create(s,
			counted(s.name("repeated"), 1, 1, setTo("retention.ms", "soon"), setTo("retention.ms", "2000000")),
			counted(s.name("spelt"), 1, 1, setTo("retention.ms", " +02000000 "), setTo("preallocate", "FALSE"),
				setTo("cleanup.policy", "compact , delete,compact"), setTo("min.cleanable.dirty.ratio", ".00010")))
		ask(s, topicResource(s.name("spelt")).describe("retention.ms", "preallocate", "cleanup.policy", "min.cleanable.dirty.ratio"))
	})

	cases.newest().story("too many partitions", func(s *side) {
		s.differs("CreateTopics with over 10,000 partitions", "CreateTopics.Topics[small].ErrorCode", "POLICY_VIOLATION", "NONE")
		request := createTopicsRequest(counted(s.name("small"), 1, 1), counted(s.name("large"), 10_000, 1))
		request.ValidateOnly = true
		askAt(s, 4, request)
	})

	cases.on(trio).story("assignments", func(s *side) {
		withCount, withFactor := placed(s.name("with-count"), []int32{1}), placed(s.name("with-factor"), []int32{1})
		withCount.NumPartitions, withFactor.ReplicationFactor = 1, 1
		gap, twice := placed(s.name("gap"), []int32{1}, []int32{2}), placed(s.name("twice"), []int32{1}, []int32{2})
		gap.ReplicaAssignment[1].Partition, twice.ReplicaAssignment[1].Partition = 2, 0
		create(s.dial(2), placed(s.name("fine"), []int32{3, 1}), withCount, withFactor, gap, twice,
			placed(s.name("empty"), nil), placed(s.name("repeated"), []int32{1, 1}), placed(s.name("stranger"), []int32{1, 77}),
			placed(s.name("negative"), []int32{-1}), placed(s.name("uneven"), []int32{1}, []int32{2, 3}))
		s.showTopics(s.name("fine"))
	})
}
