//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// transactionsInEveryState returns a producer in each state that lasts.
func (s *side) transactionsInEveryState() (all []*transactor) {
	orders := s.createTopic("orders", 2)
	for _, id := range []string{"empty", "open", "committed", "aborted"} {
		p := s.transactor(id)
		if id != "empty" {
			p.write(orders, 0, "a")
			p.write(orders, 1, "b")
		}
		if id == "committed" || id == "aborted" {
			p.end(id == "committed")
		}
		all = append(all, p)
	}
	return all
}

func TestDescribeTransactions(t *testing.T) {
	api(t, kmsg.DescribeTransactions).story("in every state", func(s *side) {
		request := &kmsg.DescribeTransactionsRequest{}
		ask(s, request)
		for _, p := range s.transactionsInEveryState() {
			request.TransactionalIDs = append(request.TransactionalIDs, p.id)
		}
		ask(s, request)
		ask(s, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{s.name("unknown"), ""}})
		ask(s, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{s.name("open"), s.name("open")}})
	})
}

func TestListTransactions(t *testing.T) {
	api(t, kmsg.ListTransactions).story("with each filter", func(s *side) {
		all := s.transactionsInEveryState()
		list := func(filters kmsg.ListTransactionsRequest) {
			if filters.DurationFilterMillis == 0 {
				filters.DurationFilterMillis = -1
			}
			ask(s, &filters)
		}
		list(kmsg.ListTransactionsRequest{})
		for _, states := range [][]string{{"Ongoing"}, {"Empty", "CompleteAbort", "nonsense"}, {"ongoing"}, {"Dead", "PrepareEpochFence"}, {"x", "x"}} {
			list(kmsg.ListTransactionsRequest{StateFilters: states})
		}
		list(kmsg.ListTransactionsRequest{ProducerIDFilters: []int64{all[0].producerID, all[1].producerID, -1}})
		list(kmsg.ListTransactionsRequest{ProducerIDFilters: []int64{all[0].producerID}, StateFilters: []string{"Ongoing"}})
		list(kmsg.ListTransactionsRequest{DurationFilterMillis: 3_600_000})
		for _, pattern := range []string{"", ".*ted", "open", "("} {
			list(kmsg.ListTransactionsRequest{TransactionalIDPattern: &pattern})
		}
	})
}

func (p *transactor) markerRequest(commits bool, coordinatorEpoch int32, partitions ...position) *kmsg.WriteTxnMarkersRequest {
	return &kmsg.WriteTxnMarkersRequest{Markers: []kmsg.WriteTxnMarkersRequestMarker{{
		ProducerID: p.producerID, ProducerEpoch: p.epoch, Committed: commits, CoordinatorEpoch: coordinatorEpoch,
		Topics: perTopic(partitions, func(t topic, partitions []int32, _ []position) kmsg.WriteTxnMarkersRequestMarkerTopic {
			return kmsg.WriteTxnMarkersRequestMarkerTopic{Topic: t.name, Partitions: partitions}
		}),
	}}}
}

func TestWriteTxnMarkers(t *testing.T) {
	cases := api(t, kmsg.WriteTxnMarkers)

	cases.story("an operator ends a transaction", func(s *side) {
		orders, p := s.createTopic("orders", 3), s.transactor("t")
		p.write(orders, 0, "a")
		p.write(orders, 1, "b")
		ask(s, p.markerRequest(abort, 0, at(orders, 0, 0)))
		ask(s, p.markerRequest(commit, 0, at(orders, 1, 0), at(orders, 2, 0)))
		for partition := range int32(3) {
			s.readCommitted(orders, partition, 0)
			s.describeProducersOf(orders, partition)
		}
	})

	cases.story("stale epochs", func(s *side) {
		orders, p := s.createTopic("orders", 1), s.transactor("t").init()
		p.write(orders, 0, "a")
		ask(s, p.in(0).markerRequest(abort, 5, at(orders, 0, 0)))
		s.differs("A marker with a negative producer epoch", "WriteTxnMarkers.*.ErrorCode", "UNKNOWN_SERVER_ERROR", "INVALID_PRODUCER_EPOCH")
		ask(s, p.in(-1).markerRequest(abort, 5, at(orders, 0, 0)))
		for _, marker := range []*kmsg.WriteTxnMarkersRequest{
			p.markerRequest(abort, 5, at(orders, 0, 0)), p.in(2).markerRequest(abort, 5, at(orders, 0, 0)), p.in(2).markerRequest(abort, 5, at(orders, 0, 0)),
		} {
			marker.Markers[0].TransactionVersion = 2
			ask(s, marker)
		}
		ask(s, p.in(2).markerRequest(abort, 4, at(orders, 0, 0)))
		ask(s, p.in(2).markerRequest(abort, -1, at(orders, 0, 0)))
		s.readCommitted(orders, 0, 0)
	})

	cases.story("several, and to what does not exist", func(s *side) {
		orders, a, b := s.createTopic("orders", 1), s.transactor("a"), s.transactor("b")
		request := a.markerRequest(abort, 0, at(orders, 0, 0))
		request.Markers = append(request.Markers, b.markerRequest(commit, 0, at(orders, 0, 0)).Markers...)
		ask(s, request)
		ask(s, a.markerRequest(abort, 0, at(orders, 1, 0), at(orders, -1, 0), at(s.absentTopic(), 0, 0)))
		ask(s, a.markerRequest(abort, 0, at(orders, 0, 0), at(orders, 1, 0)))
		ask(s, &kmsg.WriteTxnMarkersRequest{})
	})

	cases.newest().story("several, of which the last has nowhere to go", func(s *side) {
		orders := s.createTopic("orders", 1)
		request := s.transactor("a").markerRequest(abort, 0, at(orders, 0, 0))
		request.Markers = append(request.Markers, s.transactor("b").markerRequest(abort, 0, at(orders, 1, 0)).Markers...)
		s.differs("One of several markers names only unknown partitions", "WriteTxnMarkers", "no reply", "*NONE*UNKNOWN_TOPIC_OR_PARTITION*")
		s.expectSilenceOfKafka(s.conn)
		ask(s, request)
	})

	cases.newest().story("ahead of the coordinator's", func(s *side) {
		orders, p := s.createTopic("orders", 2), s.transactor("t")
		p.write(orders, 0, "a")
		p.write(orders, 1, "b")
		ask(s, p.in(5).markerRequest(abort, 0, at(orders, 0, 0)))
		ask(s, p.endRequest(commit))
		const row, state = "A partition refuses a marker because it knows a later producer epoch", "DescribeTransactions.TransactionStates[t]"
		s.differs(row, state+".State", "PrepareCommit", "CompleteCommit")
		s.differs(row, state+".Topics", "{{Topic:orders Partitions:[0]}}", "null")
		await(s, p.describeRequest(), func(r *kmsg.DescribeTransactionsResponse) bool {
			left := r.TransactionStates[0].Topics
			return len(left) == 0 || len(left[0].Partitions) < 2
		})
	})

	cases.story("offsets", func(s *side) {
		orders, tool, p := s.createTopic("orders", 1), s.outsider("g"), s.transactor("t")
		ask(s, p.offsetsRequest(tool, at(orders, 0, 1)))
		ask(s, p.markerRequest(commit, 0, at(topic{name: "__consumer_offsets"}, 0, 0)))
		ask(s, stableOffsetsRequest(tool))
	})

	cases.on(trio).story("on a broker that does not lead", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		for _, n := range s.nodes {
			ask(s.dial(n.ID), s.newTransactor("t").numbered(1<<40).in(0).markerRequest(abort, 0, at(orders, 0, 0)))
		}
	})
}
