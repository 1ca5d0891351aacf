//go:build conformance

package conformance

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

const greatestTimestamp = -3

func TestListOffsets(t *testing.T) {
	cases := api(t, kmsg.ListOffsets)

	cases.story("times and places", func(s *side) {
		orders := s.createTopic("orders", 1)
		askAll := func() {
			for _, timestamp := range []int64{-1, -2, -3, -4, -5, -6, -7, 0, yesterday + 10, yesterday + 11, yesterday + 35, yesterday + 50, yesterday + 51} {
				ask(s, listOffsetsRequest(orders.name, 0, timestamp))
			}
		}
		askAll()
		ask(s, produceRequest(orders, 0, timedBatch(record.None, yesterday+10, yesterday+30, yesterday+20)))
		ask(s, produceRequest(orders, 0, timedBatch(record.Gzip, yesterday+40, yesterday+50, yesterday+50, yesterday+5)))
		askAll()
		for _, start := range []int64{1, 4} {
			ask(s, deleteRecordsRequest(orders, 0, start))
			askAll()
		}
	})

	cases.from(7).story("the greatest timestamp has been deleted", func(s *side) {
		const row = "ListOffsets for the greatest timestamp, whose record was deleted"
		s.differs(row, "ListOffsets.*.Offset", "0", "1")
		s.differs(row, "ListOffsets.*.Timestamp", fmt.Sprint(yesterday+1), fmt.Sprint(yesterday))
		orders := s.createTopic("orders", 1)
		ask(s, produceRequest(orders, 0, timedBatch(record.None, yesterday+1, yesterday)))
		ask(s, deleteRecordsRequest(orders, 0, 1))
		ask(s, listOffsetsRequest(orders.name, 0, greatestTimestamp))
	})

	cases.story("what does not exist", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, listOffsetsRequest(orders.name, 1, latestOffset))
		ask(s, listOffsetsRequest(orders.name, -1, latestOffset))
		ask(s, listOffsetsRequest(s.absentTopic().name, 0, latestOffset))
		ask(s, listOffsetsRequest(s.absentTopic().name, 0, -9))
		ask(s, listOffsetsRequest("a b", 0, latestOffset))
		ask(s, &kmsg.ListOffsetsRequest{ReplicaID: -1})
		ask(s, &kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{{Topic: orders.name}}})
	})

	cases.story("a partition named twice", func(s *side) {
		orders := s.createTopic("orders", 2)
		request := listOffsetsRequest(orders.name, 0, latestOffset)
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, request.Topics[0].Partitions[0])
		ask(s, request)
		request = listOffsetsRequest(orders.name, 0, latestOffset)
		request.Topics = append(request.Topics, listOffsetsRequest(orders.name, 1, latestOffset).Topics...)
		ask(s, request)
	})

	cases.from(2).story("isolation levels", func(s *side) {
		request := listOffsetsRequest(s.filledTopic("orders", 1).name, 0, latestOffset)
		for request.IsolationLevel = range 2 {
			ask(s, request)
		}
		request.IsolationLevel = 2
		s.differs(senselessValues, "errors", "[-1]", "null")
		s.note("errors", errorCodes(quietly(s, request)))
	})

	cases.on(trio).story("on each broker, as each kind of caller", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		ask(s, produceRequest(orders, 0, batch("a")))
		request := listOffsetsRequest(orders.name, 0, earliestOffset)
		for _, n := range s.nodes {
			for _, request.ReplicaID = range []int32{-1, -2, 2} {
				ask(s.dial(n.ID), request)
			}
		}
	})
}
