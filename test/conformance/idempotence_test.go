//go:build conformance

package conformance

import (
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// idempotentID returns a new producer id, and numbers it for comparisons.
func (s *side) idempotentID() int64 {
	id := settle(s, &kmsg.InitProducerIDRequest{ProducerID: -1, ProducerEpoch: -1}, succeeded).ProducerID
	s.token("producer", id)
	return id
}

func sequenced(id int64, epoch int16, sequence int32, values ...string) []byte {
	return build(record.Builder{Producer: &record.Producer{ID: id, Epoch: epoch, Sequence: sequence}}, values...)
}

func producersRequest(topic string, partitions ...int32) *kmsg.DescribeProducersRequest {
	return &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: topic, Partitions: partitions}}}
}

func TestIdempotentProducerIDs(t *testing.T) {
	api(t, kmsg.InitProducerID).story("each is new", func(s *side) {
		first := await(s, &kmsg.InitProducerIDRequest{ProducerID: -1, ProducerEpoch: -1}, succeeded)
		await(s, &kmsg.InitProducerIDRequest{ProducerID: first.ProducerID, TransactionTimeoutMillis: -5}, succeeded)
		if s.version >= 3 {
			ask(s, &kmsg.InitProducerIDRequest{ProducerID: first.ProducerID, ProducerEpoch: -1})
			ask(s, &kmsg.InitProducerIDRequest{ProducerID: -1, ProducerEpoch: 0})
		}
	})
}

func TestIdempotence(t *testing.T) {
	cases := api(t, kmsg.Produce).from(oldestProduce)

	cases.story("repeats and gaps", func(s *side) {
		orders, id := s.createTopic("orders", 1), s.idempotentID()
		for _, sequence := range []int32{0, 0, 2, 6, 3, 4, 6, 8, 10, 2, 0} {
			ask(s, produceRequest(orders, 0, sequenced(id, 0, sequence, "a", "b")))
		}
		ask(s, produceRequest(orders, 0, sequenced(id, 0, 10, "shorter")))
		ask(s, fetchRequest(orders, 0, 0))
	})

	cases.story("epochs", func(s *side) {
		orders, id := s.createTopic("orders", 1), s.idempotentID()
		for _, next := range [][2]int{{1, 0}, {0, 1}, {0, 0}, {2, 1}, {2, 0}, {1, 0}, {math.MaxInt16, 0}} {
			ask(s, produceRequest(orders, 0, sequenced(id, int16(next[0]), int32(next[1]), "a")))
		}
	})

	cases.story("a producer that the log does not know", func(s *side) {
		orders, id := s.createTopic("orders", 1), s.idempotentID()
		ask(s, produceRequest(orders, 0, sequenced(id, 0, 7, "into an empty log")))
		ask(s, produceRequest(orders, 0, batch("plain")))
		ask(s, produceRequest(orders, 0, sequenced(s.idempotentID(), 0, math.MaxInt32-1, "a", "b", "wraps")))
		ask(s, deleteRecordsRequest(orders, 0, -1))
		ask(s, producersRequest(orders.name, 0))
		ask(s, produceRequest(orders, 0, sequenced(id, 0, 20, "after deletion")))
		ask(s, produceRequest(orders, 0, sequenced(s.idempotentID(), 0, 20, "after deletion")))
	})

	cases.newest().story("a repeat on a topic that stamps records", func(s *side) {
		orders, id := s.createTopic("orders", 1, "message.timestamp.type=LogAppendTime"), s.idempotentID()
		ask(s, produceRequest(orders, 0, sequenced(id, 0, 0, "a")))
		ask(s, produceRequest(orders, 0, sequenced(id, 0, 0, "a")))
	})
}

func TestDescribeProducers(t *testing.T) {
	cases := api(t, kmsg.DescribeProducers)

	cases.story("idempotent producers", func(s *side) {
		orders := s.createTopic("orders", 2)
		for epoch := range int16(2) {
			ask(s, produceRequest(orders, 0, sequenced(s.idempotentID(), epoch, 0, "a", "b")))
		}
		ask(s, producersRequest(orders.name, 0, 1))
	})

	cases.story("what does not exist", func(s *side) {
		orders := s.createTopic("orders", 1)
		ask(s, producersRequest(orders.name, 0, 0, 1, -1))
		ask(s, producersRequest(orders.name))
		ask(s, producersRequest(s.absentTopic().name, 0))
		ask(s, producersRequest("a b", 0))
	})

	cases.on(trio).story("on each broker", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		ask(s, produceRequest(orders, 0, sequenced(s.idempotentID(), 0, 0, "a")))
		for _, n := range s.nodes {
			ask(s.dial(n.ID), producersRequest(orders.name, 0))
		}
	})
}
