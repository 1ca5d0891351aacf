//go:build conformance

package conformance

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// filledTopic has two batches in each partition, at offsets 0 to 2 and 3 to 4.
func (s *side) filledTopic(short string, partitions int) topic {
	t := s.createTopic(short, partitions)
	for partition := range int32(partitions) {
		atNewest(s, produceRequest(t, partition, batch("a", "b", "c")))
		atNewest(s, produceRequest(t, partition, batch("d", "e")))
	}
	return t
}

// askMerged is ask for a Fetch in whose reply Kafka may list a topic more than once.
func askMerged(c caller, request *kmsg.FetchRequest) *kmsg.FetchResponse {
	reply := quietly(c, request)
	var merged []kmsg.FetchResponseTopic
	for _, t := range reply.Topics {
		if i := slices.IndexFunc(merged, func(m kmsg.FetchResponseTopic) bool { return m.Topic == t.Topic && m.TopicID == t.TopicID }); i >= 0 {
			merged[i].Partitions = append(merged[i].Partitions, t.Partitions...)
		} else {
			merged = append(merged, t)
		}
	}
	reply.Topics = merged
	c.connection().record(reply)
	return reply
}

const senselessValues = "An unknown isolation level, or a negative limit on a fetch's bytes"

func TestFetch(t *testing.T) {
	cases := api(t, kmsg.Fetch)

	cases.story("from each offset", func(s *side) {
		orders := s.filledTopic("orders", 1)
		for _, isolation := range []int8{0, 1} {
			for _, offset := range []int64{0, 1, 3, 4, 5, 6, -1, math.MaxInt64} {
				request := fetchRequest(orders, 0, offset)
				request.IsolationLevel = isolation
				ask(s, request)
			}
		}
	})

	cases.story("values that mean nothing", func(s *side) {
		orders := s.filledTopic("orders", 1)
		s.differs(senselessValues, "errors", "[-1]", "[]")
		for _, spoil := range []func(*kmsg.FetchRequest){
			func(r *kmsg.FetchRequest) { r.IsolationLevel = 2 },
			func(r *kmsg.FetchRequest) { r.MaxBytes = -1 },
			func(r *kmsg.FetchRequest) { r.Topics[0].Partitions[0].PartitionMaxBytes = -1 },
		} {
			request := fetchRequest(orders, 0, 0)
			spoil(request)
			s.note("errors", slices.Compact(append([]int16{}, errorCodes(quietly(s, request))...)))
		}
	})

	cases.story("what does not exist", func(s *side) {
		orders := s.filledTopic("orders", 1)
		request := fetchRequest(orders, 0, 5)
		request.MinBytes, request.MaxWaitMillis = 1, 100
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, fetchTopic(orders, 1, 0).Partitions[0], fetchTopic(orders, -1, 0).Partitions[0])
		request.Topics = append(request.Topics, fetchTopic(s.absentTopic(), 0, 0))
		askMerged(s, request)
		ask(s, fetchRequest(topic{name: "a b"}, 0, 0))
		request.Topics = nil
		ask(s, request)
	})

	cases.story("a partition named twice", func(s *side) {
		orders := s.filledTopic("orders", 1)
		request := fetchRequest(orders, 0, 0)
		request.Topics = append(request.Topics, fetchTopic(orders, 0, 3))
		ask(s, request)
	})

	cases.story("topics that alternate", func(s *side) {
		const row = "A fetch's partitions of one topic lie apart"
		s.differs(row, "Fetch.Topics[* #2]", "{*{Partition:1 ErrorCode:NONE *}", "absent")
		s.differs(row, "Fetch.Topics[*].Partitions[1]", "absent", "{Partition:1 ErrorCode:NONE *}")
		orders := s.filledTopic("orders", 2)
		request := fetchRequest(orders, 0, 5)
		request.Topics = append(request.Topics, fetchTopic(s.filledTopic("items", 1), 0, 5), fetchTopic(orders, 1, 5))
		ask(s, request)
	})

	cases.story("limits on bytes", func(s *side) {
		orders := s.filledTopic("orders", 2)
		first, both := int32(len(batch("a", "b", "c"))), int32(len(batch("a", "b", "c"))+len(batch("d", "e")))
		for _, limit := range []int32{0, 1, first, first + 20, both, both + 20, both + first} {
			request := fetchRequest(orders, 0, 0)
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, fetchTopic(orders, 1, 0).Partitions...)
			request.MaxBytes = limit
			ask(s, request)
			request.MaxBytes = 1 << 20
			request.Topics[0].Partitions[0].PartitionMaxBytes, request.Topics[0].Partitions[1].PartitionMaxBytes = limit, limit
			ask(s, request)
		}
	})

	cases.story("waits", func(s *side) {
		orders := s.filledTopic("orders", 1)
		for _, offset := range []int64{0, 5} {
			request := fetchRequest(orders, 0, offset)
			request.MinBytes, request.MaxWaitMillis = 1000, 100
			start := time.Now()
			ask(s, request)
			s.note("waited", time.Since(start) >= 90*time.Millisecond)
		}
		request := fetchRequest(orders, 0, 5)
		request.MinBytes, request.MaxWaitMillis = 1, math.MaxInt32
		waiting := send(s.dial(1), request)
		ask(s, produceRequest(orders, 0, batch("f")))
		waiting.reply()
	})

	cases.story("zstd", func(s *side) {
		for _, stored := range []string{"producer", "zstd"} {
			orders := s.createTopic(stored, 1, "compression.type="+stored)
			ask(s, produceRequest(orders, 0, build(record.Builder{Codec: record.Zstd}, "a")))
			ask(s, fetchRequest(orders, 0, 0))
		}
	})

	cases.on(trio).story("on each broker", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}})
		ask(s, produceRequest(orders, 0, batch("a")))
		for _, n := range s.nodes {
			// A follower learns the high watermark a little later.
			await(s.dial(n.ID), fetchRequest(orders, 0, 0), func(r *kmsg.FetchResponse) bool { return r.Topics[0].Partitions[0].HighWatermark != 0 })
			ask(s.dial(n.ID), fetchRequest(orders, 0, 2))
		}
	})

	cases.story("as a replica that it is not", func(s *side) {
		orders := s.filledTopic("orders", 1)
		for _, id := range []int32{7, 1, -2, -3, -4} {
			for _, epoch := range []int32{-1, 0} {
				request := fetchRequest(orders, 0, 3)
				request.ReplicaID, request.Topics[0].Partitions[0].CurrentLeaderEpoch = id, epoch
				if s.version >= 15 {
					request.ReplicaState.ID = id
				}
				ask(s, request)
			}
		}
	})
}
