//go:build conformance

package conformance

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// reassignRequest cancels if it is given no replicas.
func reassignRequest(name string, partition int32, replicas ...int32) *kmsg.AlterPartitionAssignmentsRequest {
	return &kmsg.AlterPartitionAssignmentsRequest{
		TimeoutMillis: requestTimeoutMillis, AllowReplicationFactorChange: true,
		Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{
			{Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: replicas}}},
		},
	}
}

func reassignmentsRequest(name string, partitions ...int32) *kmsg.ListPartitionReassignmentsRequest {
	return &kmsg.ListPartitionReassignmentsRequest{
		TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ListPartitionReassignmentsRequestTopic{{Topic: name, Partitions: partitions}},
	}
}

// reassign moves a topic's first partition, and waits until it has arrived.
func (s *side) reassign(t topic, replicas ...int32) {
	ask(s, reassignRequest(t.name, 0, replicas...))
	await(s, reassignmentsRequest(t.name, 0), func(r *kmsg.ListPartitionReassignmentsResponse) bool { return len(r.Topics) == 0 })
	s.catchUp()
}

const preferredElection, uncleanElection = 0, 1

func electRequest(kind int8, name string, partitions ...int32) *kmsg.ElectLeadersRequest {
	return &kmsg.ElectLeadersRequest{
		ElectionType: kind, TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: name, Partitions: partitions}},
	}
}

func TestAlterPartitionReassignments(t *testing.T) {
	cases := api(t, kmsg.AlterPartitionAssignments).on(trio)

	cases.story("reorders, grows, shrinks and moves", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		ask(s, produceRequest(orders, 0, batch("a", "b")))
		for _, replicas := range [][]int32{{1, 2}, {2, 1}, {2, 1, 3}, {3}, {1}} {
			s.reassign(orders, replicas...)
			s.showTopics(orders.name)
		}
		await(s, fetchRequest(orders, 0, 0), succeeded)
	})

	cases.story("refusals", func(s *side) {
		s.differs("A partition named twice in one request", "twice", "NONE", "INVALID_REQUEST")
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		for _, replicas := range [][]int32{nil, {}, {1, 1}, {1, 77}, {-1}} {
			ask(s, reassignRequest(orders.name, 0, replicas...))
		}
		ask(s, reassignRequest(orders.name, 1, 1))
		ask(s, reassignRequest(orders.name, -1))
		ask(s, reassignRequest(s.name("absent"), 0, 1))
		ask(s, &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: requestTimeoutMillis})

		twice := reassignRequest(orders.name, 0, 1, 2)
		twice.Topics[0].Partitions = slices.Repeat(twice.Topics[0].Partitions, 2)
		try(s, "twice", twice)
	})

	cases.from(1).story("the replication factor must stay", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		for _, replicas := range [][]int32{{1}, {1, 2, 3}, {77}, nil, {2, 1}} {
			request := reassignRequest(orders.name, 0, replicas...)
			request.AllowReplicationFactorChange = false
			ask(s, request)
		}
	})
}

func TestListPartitionReassignments(t *testing.T) {
	api(t, kmsg.ListPartitionReassignments).story("none in flight", func(s *side) {
		ask(s, reassignmentsRequest(s.createTopic("orders", 1).name, 0, 1, -1))
		ask(s, reassignmentsRequest(s.name("absent"), 0))
		ask(s, &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: requestTimeoutMillis})
	})
}

func TestElectLeaders(t *testing.T) {
	cases := api(t, kmsg.ElectLeaders).on(trio)

	cases.story("the preferred leader", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}, {3, 1}})
		s.reassign(orders, 2, 1)
		ask(s, electRequest(uncleanElection, orders.name, 1))
		change(s.dial(3), electRequest(preferredElection, orders.name, 0, 1))
		s.showTopics(orders.name)
	})

	cases.alone().story("everywhere", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}, {3, 1}})
		s.createTopic("settled", 1)
		s.reassign(orders, 2, 1)
		ask(s, &kmsg.ElectLeadersRequest{TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ElectLeadersRequestTopic{}})
		change(s, &kmsg.ElectLeadersRequest{TimeoutMillis: requestTimeoutMillis})
		s.showTopics(orders.name)
	})

	cases.story("refusals", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, electRequest(preferredElection, orders.name, 0, 0, 1, -1))
		ask(s, electRequest(preferredElection, orders.name))
		ask(s, electRequest(preferredElection, s.name("absent"), 0))
		ask(s, electRequest(7, orders.name, 0))
	})
}
