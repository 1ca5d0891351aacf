//go:build conformance

package conformance

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const requestTimeoutMillis = 15000

// topic names a topic in both ways. Each version of an API uses one.
type topic struct {
	name string
	id   [16]byte
}

// absentTopic returns a topic that does not exist.
func (s *side) absentTopic() topic { return topic{s.name("absent"), [16]byte{0xab, 0x5e}} }

// createTopic returns a topic on node 1 that takes writes, and is deleted after
// the story. Each setting is "key=value".
func (s *side) createTopic(short string, partitions int, settings ...string) topic {
	return s.createTopicOn(short, slices.Repeat([][]int32{{1}}, partitions), settings...)
}

// createTopicOn is createTopic with each partition's replicas, of which the first leads.
func (s *side) createTopicOn(short string, replicas [][]int32, settings ...string) topic {
	wanted := kmsg.CreateTopicsRequestTopic{Topic: s.name(short), NumPartitions: -1, ReplicationFactor: -1}
	for partition, ids := range replicas {
		wanted.ReplicaAssignment = append(wanted.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: ids})
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	request := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{wanted}, TimeoutMillis: requestTimeoutMillis}
	reply := atNewest(s, request)
	if len(reply.Topics) != 1 || !succeeded(reply) {
		s.fatalf("creating %s: %s", short, s.normalise("", reply))
	}
	s.deleteLater(wanted.Topic)
	return s.awaitTopic(wanted.Topic, len(replicas))
}

// awaitTopic waits until every broker knows a topic, and its leaders serve it.
func (s *side) awaitTopic(name string, partitions int) topic {
	var known kmsg.MetadataResponseTopic
	for _, n := range s.nodes {
		c := s.dial(n.ID)
		isServed := func(p kmsg.MetadataResponseTopicPartition) bool {
			return p.Leader != n.ID || succeeded(atNewest(c, listOffsetsRequest(name, p.Partition, latestOffset)))
		}
		isReady := eventually(func() bool {
			reply := atNewest(c, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}})
			known = reply.Topics[0]
			return succeeded(reply) && len(known.Partitions) == partitions &&
				!slices.ContainsFunc(known.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return !isServed(p) })
		})
		if c.hangUp(); !isReady {
			s.fatalf("node %d does not serve %s", n.ID, s.normalise("", known))
		}
	}
	s.alias(known.TopicID, "id of "+strings.TrimPrefix(name, s.prefix))
	return topic{name, known.TopicID}
}

// deleteLater deletes a topic after the story, if it is there.
func (s *side) deleteLater(name string) {
	c := s.dial(1)
	s.cleanup(func() {
		atNewest(c, &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}, TimeoutMillis: requestTimeoutMillis})
	})
}

// atNewest is for setting the scene: it ignores the story's versions, and compares nothing.
func atNewest[R kmsg.Response](c caller, r request[R]) R {
	return post(c, c.connection().side.versions[r.Key()].newest, r).quietReply()
}

// produceRequest writes to one partition, with acks=all.
func produceRequest(t topic, partition int32, records []byte) *kmsg.ProduceRequest {
	return &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ProduceRequestTopic{{
		Topic: t.name, TopicID: t.id, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: records}},
	}}}
}

// fetchRequest reads one partition as a consumer, without a session and without waiting.
func fetchRequest(t topic, partition int32, offset int64) *kmsg.FetchRequest {
	request := kmsg.NewPtrFetchRequest()
	request.ReplicaID, request.SessionEpoch = -1, -1
	request.Topics = []kmsg.FetchRequestTopic{fetchTopic(t, partition, offset)}
	return request
}

func fetchTopic(t topic, partition int32, offset int64) kmsg.FetchRequestTopic {
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, offset, 1<<20
	return kmsg.FetchRequestTopic{Topic: t.name, TopicID: t.id, Partitions: []kmsg.FetchRequestTopicPartition{p}}
}

// The timestamps that ask ListOffsets for a log's ends.
const latestOffset, earliestOffset = -1, -2

func listOffsetsRequest(topic string, partition int32, timestamp int64) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{ReplicaID: -1, TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ListOffsetsRequestTopic{{
		Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: -1, Timestamp: timestamp}},
	}}}
}
