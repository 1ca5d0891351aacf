//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFetchSessions(t *testing.T) {
	cases := api(t, kmsg.Fetch).from(7)
	inSession := func(id, epoch int32, topics ...kmsg.FetchRequestTopic) *kmsg.FetchRequest {
		request := fetchRequest(topic{}, 0, 0)
		request.SessionID, request.SessionEpoch, request.Topics = id, epoch, topics
		return request
	}
	forgetting := func(request *kmsg.FetchRequest, t topic, partitions ...int32) *kmsg.FetchRequest {
		request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: t.name, TopicID: t.id, Partitions: partitions}}
		return request
	}

	cases.story("tell only news", func(s *side) {
		orders, items := s.filledTopic("orders", 2), s.filledTopic("items", 1)
		id := ask(s, inSession(0, 0, fetchTopic(orders, 0, 5), fetchTopic(items, 0, 3))).SessionID
		ask(s, inSession(id, 1))
		ask(s, inSession(id, 2, fetchTopic(items, 0, 5)))
		ask(s, produceRequest(orders, 0, batch("f")))
		ask(s, inSession(id, 3))
		ask(s, forgetting(inSession(id, 4, fetchTopic(orders, 1, 5)), orders, 0, 9))
		ask(s, deleteRecordsRequest(items, 0, 2))
		ask(s, inSession(id, 5))
		ask(s, inSession(id, 6, fetchTopic(orders, 1, 9), fetchTopic(s.absentTopic(), 0, 0)))
		ask(s, inSession(id, 7))
		ask(s, inSession(id, 8, fetchTopic(orders, 1, 5)))
		ask(s, inSession(id, -1, fetchTopic(items, 0, 5)))
		ask(s, inSession(id, 9))
	})

	cases.story("wrong ids and epochs", func(s *side) {
		wanted := fetchTopic(s.filledTopic("orders", 1), 0, 5)
		id := ask(s, inSession(0, 0, wanted)).SessionID
		for _, wrong := range [][2]int32{{id, 2}, {id, -2}, {id ^ 1<<20, 1}, {0, 1}, {-5, 1}} {
			ask(s, inSession(wrong[0], wrong[1], wanted))
		}
		ask(s, inSession(id, 1))
		next := ask(s, inSession(id, 0, wanted)).SessionID
		ask(s, inSession(id, 2))
		ask(s, inSession(next, -1))
	})

	cases.story("without partitions", func(s *side) {
		orders := s.filledTopic("orders", 1)
		ask(s, inSession(0, 0))
		id := ask(s, inSession(0, 0, fetchTopic(orders, 0, 5))).SessionID
		ask(s, forgetting(inSession(id, 1), orders, 0))
		ask(s, inSession(id, 2))
		id = ask(s, inSession(0, 0)).SessionID
		ask(s, forgetting(inSession(id, 1, fetchTopic(orders, 0, 3)), orders, 0))
	})

	cases.story("take turns under a limit", func(s *side) {
		orders, items := s.filledTopic("orders", 1), s.filledTopic("items", 1)
		request := inSession(0, 0, fetchTopic(orders, 0, 5), fetchTopic(items, 0, 5))
		id := ask(s, request).SessionID
		for epoch := int32(1); epoch < 5; epoch++ {
			request = inSession(id, epoch, fetchTopic(orders, 0, 0), fetchTopic(items, 0, 0))
			request.MaxBytes = 1
			ask(s, request)
		}
	})

	cases.story("names and ids do not mix", func(s *side) {
		id := ask(s, inSession(0, 0, fetchTopic(s.filledTopic("orders", 1), 0, 5))).SessionID
		askAt(s, map[bool]int16{true: 12, false: 13}[s.version >= 13], inSession(id, 1))
	})

	cases.story("outlive a topic", func(s *side) {
		const row = "A fetch session has the id of a deleted topic"
		s.differs(row, "Fetch.*.ErrorCode", "UNKNOWN_TOPIC_OR_PARTITION", "UNKNOWN_TOPIC_ID")
		s.differs(row, "Fetch.*.ErrorCode", "INCONSISTENT_TOPIC_ID", "UNKNOWN_TOPIC_ID")
		if s.version >= 13 {
			s.differs(row, "Fetch.*.AbortedTransactions", "null", "[]")
		}
		orders := s.filledTopic("orders", 1)
		id := ask(s, inSession(0, 0, fetchTopic(orders, 0, 5))).SessionID
		atNewest(s, &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &orders.name}}, TimeoutMillis: requestTimeoutMillis})
		s.createTopic("later", 1) // So the deletion has been applied.
		ask(s, inSession(id, 1))
		s.createTopic("orders", 1)
		ask(s, inSession(id, 2))
	})
}
