//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func growRequest(name string, count int32, added ...[]int32) *kmsg.CreatePartitionsRequest {
	t := kmsg.CreatePartitionsRequestTopic{Topic: name, Count: count}
	for _, replicas := range added {
		t.Assignment = append(t.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: replicas})
	}
	return &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{t}, TimeoutMillis: requestTimeoutMillis}
}

func TestCreatePartitions(t *testing.T) {
	cases := api(t, kmsg.CreatePartitions)

	cases.story("by count", func(s *side) {
		orders := s.createTopic("orders", 1)
		change(s, growRequest(orders.name, 2))
		for _, count := range []int32{2, 1, 0, -1} {
			ask(s, growRequest(orders.name, count))
		}
		validated := growRequest(orders.name, 5)
		validated.ValidateOnly = true
		ask(s, validated)
		twice := growRequest(orders.name, 3)
		twice.Topics = append(twice.Topics, twice.Topics...)
		change(s, twice)
		s.showTopics(orders.name)
	})

	cases.story("what does not exist", func(s *side) {
		for _, name := range []string{s.name("absent"), s.name("a b"), ""} {
			ask(s, growRequest(name, 2))
		}
		ask(s, &kmsg.CreatePartitionsRequest{TimeoutMillis: requestTimeoutMillis})
	})

	cases.newest().story("what cannot grow", func(s *side) {
		s.differs("CreatePartitions for an internal topic", "internal", "NONE", "INVALID_REQUEST")
		for label, request := range inOrder(map[string]*kmsg.CreatePartitionsRequest{
			"internal": growRequest("__consumer_offsets", 2),
			"huge":     growRequest(s.createTopic("orders", 1).name, 10_002),
		}) {
			request.ValidateOnly = true
			try(s, label, request)
		}
	})

	cases.on(trio).story("by assignment", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		for _, replicas := range [][]int32{nil, {1}, {1, 2, 3}, {1, 1}, {1, 77}} {
			ask(s, growRequest(orders.name, 2, replicas))
		}
		ask(s, growRequest(orders.name, 3, []int32{1, 2}))
		empty := growRequest(orders.name, 2)
		empty.Topics[0].Assignment = []kmsg.CreatePartitionsRequestTopicAssignment{}
		ask(s, empty)
		change(s.dial(3), growRequest(orders.name, 2, []int32{3, 2}))
		s.showTopics(orders.name)
	})
}
