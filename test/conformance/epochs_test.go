//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func epochEndRequest(topic string, partition, current, asked int32) *kmsg.OffsetForLeaderEpochRequest {
	return &kmsg.OffsetForLeaderEpochRequest{ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
		Topic: topic, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{Partition: partition, CurrentLeaderEpoch: current, LeaderEpoch: asked}},
	}}}
}

// topicWithEpochs returns a topic on nodes 1 and 2, which node 1 leads in
// epoch 2. Offsets 0 and 1 are of epoch 0, and offset 2 is of epoch 2.
func (s *side) topicWithEpochs() topic {
	t := s.createTopicOn("orders", [][]int32{{1, 2}})
	atNewest(s, produceRequest(t, 0, batch("a", "b")))
	for i, replicas := range [][]int32{{2, 1}, {1, 2}} {
		atNewest(s, &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{
			Topic: t.name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: replicas}},
		}}})
		atNewest(s, &kmsg.ElectLeadersRequest{TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.ElectLeadersRequestTopic{{Topic: t.name, Partitions: []int32{0}}}})
		leader := s.dial(replicas[0])
		if !eventually(func() bool { return succeeded(atNewest(leader, epochEndRequest(t.name, 0, int32(i+1), 0))) }) {
			s.fatalf("node %d does not lead in epoch %d", replicas[0], i+1)
		}
	}
	atNewest(s, produceRequest(t, 0, batch("c")))
	return t
}

func TestLeaderEpochs(t *testing.T) {
	epochs := []int32{-2, -1, 0, 1, 2, 3}

	api(t, kmsg.OffsetForLeaderEpoch).story("an empty log, and what does not exist", func(s *side) {
		orders := s.createTopic("orders", 1)
		for _, asked := range epochs {
			ask(s, epochEndRequest(orders.name, 0, -1, asked))
		}
		ask(s, epochEndRequest(orders.name, 1, -1, 0))
		ask(s, epochEndRequest(s.absentTopic().name, 0, -1, 0))
		ask(s, &kmsg.OffsetForLeaderEpochRequest{})
	})

	api(t, kmsg.OffsetForLeaderEpoch).on(trio).story("where each ends", func(s *side) {
		orders := s.topicWithEpochs()
		for _, epoch := range epochs {
			ask(s, epochEndRequest(orders.name, 0, -1, epoch))
			ask(s, epochEndRequest(orders.name, 0, epoch, 0))
		}
		ask(s.dial(2), epochEndRequest(orders.name, 0, -1, 0))
		ask(s.dial(2), epochEndRequest(orders.name, 0, 1, 0))
		ask(s.dial(3), epochEndRequest(orders.name, 0, -1, 0))
		ask(s, deleteRecordsRequest(orders, 0, -1))
		for _, epoch := range epochs {
			ask(s, epochEndRequest(orders.name, 0, -1, epoch))
		}
	})

	api(t, kmsg.ListOffsets).on(trio).from(4).story("in ListOffsets", func(s *side) {
		orders := s.topicWithEpochs()
		for _, timestamp := range []int64{latestOffset, earliestOffset, yesterday} {
			request := listOffsetsRequest(orders.name, 0, timestamp)
			for _, request.Topics[0].Partitions[0].CurrentLeaderEpoch = range epochs {
				ask(s, request)
			}
		}
	})

	api(t, kmsg.Fetch).on(trio).from(9).story("in Fetch", func(s *side) {
		orders := s.topicWithEpochs()
		for _, epoch := range epochs {
			request := fetchRequest(orders, 0, 0)
			request.Topics[0].Partitions[0].CurrentLeaderEpoch = epoch
			ask(s, request)
			for _, offset := range []int64{2, 3, 4} {
				request = fetchRequest(orders, 0, offset)
				request.Topics[0].Partitions[0].LastFetchedEpoch = epoch
				ask(s, request)
			}
		}
	})
}
