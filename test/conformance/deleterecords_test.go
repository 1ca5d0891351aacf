//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func deleteRecordsRequest(t topic, partition int32, before int64) *kmsg.DeleteRecordsRequest {
	return &kmsg.DeleteRecordsRequest{TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: t.name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Partition: partition, Offset: before}},
	}}}
}

func TestDeleteRecords(t *testing.T) {
	cases := api(t, kmsg.DeleteRecords)

	cases.story("moves the start", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, produceRequest(orders, 0, batch("a", "b", "c")))
		ask(s, produceRequest(orders, 0, batch("d", "e")))
		for _, before := range []int64{0, 2, 1, 6, -2, 3, -1, 5} {
			ask(s, deleteRecordsRequest(orders, 0, before))
			ask(s, listOffsetsRequest(orders.name, 0, earliestOffset))
			ask(s, fetchRequest(orders, 0, 2))
		}
	})

	cases.story("what does not exist", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, deleteRecordsRequest(orders, 1, 0))
		ask(s, deleteRecordsRequest(orders, -1, 0))
		ask(s, deleteRecordsRequest(s.absentTopic(), 0, 0))
		ask(s, &kmsg.DeleteRecordsRequest{})
	})

	cases.story("topics and partitions named twice", func(s *side) {
		orders := s.filledTopic("orders", 2)
		request := deleteRecordsRequest(orders, 0, 4)
		request.Topics = append(request.Topics, deleteRecordsRequest(orders, 1, 1).Topics[0], deleteRecordsRequest(orders, 0, 2).Topics[0],
			kmsg.DeleteRecordsRequestTopic{Topic: s.absentTopic().name})
		ask(s, request)
		ask(s, listOffsetsRequest(orders.name, 0, earliestOffset))
	})

	cases.story("compacted and internal topics", func(s *side) {
		ask(s, deleteRecordsRequest(s.createTopic("compacted", 1, "cleanup.policy=compact"), 0, 0))
		ask(s, deleteRecordsRequest(s.createTopic("both", 1, "cleanup.policy=compact,delete"), 0, 0))
		ask(s, deleteRecordsRequest(s.createTopic("neither", 1, "cleanup.policy="), 0, 0))
		ask(s, deleteRecordsRequest(topic{name: "__consumer_offsets"}, 0, 0))
	})

	cases.on(trio).story("on a broker that does not lead", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		ask(s, produceRequest(orders, 0, batch("a", "b")))
		for _, n := range s.nodes {
			ask(s.dial(n.ID), deleteRecordsRequest(orders, 0, 1))
		}
	})
}
