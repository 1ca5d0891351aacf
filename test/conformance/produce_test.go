//go:build conformance

package conformance

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

var codecs = []record.Codec{record.None, record.Gzip, record.Snappy, record.LZ4, record.Zstd}

// timedBatch has a record for each timestamp.
func timedBatch(codec record.Codec, timestamps ...int64) []byte {
	builder := record.Builder{Codec: codec}
	for _, timestamp := range timestamps {
		builder.Append(timestamp, []byte("key"), []byte("value"))
	}
	return builder.Build()
}

func TestProduce(t *testing.T) {
	cases := api(t, kmsg.Produce).from(oldestProduce)
	const namedTwice = "Produce names a topic or a partition twice"

	api(t, kmsg.Produce).until(oldestProduce-1).story("versions that are only advertised", func(s *side) {
		ask(s, produceRequest(s.absentTopic(), 0, batch("a")))
	})

	cases.story("each codec", func(s *side) {
		orders := s.createTopic("orders", 1)
		for _, codec := range codecs {
			builder := record.Builder{Codec: codec}
			builder.Append(yesterday, nil, nil)
			builder.Append(yesterday-5, []byte{}, []byte{})
			headers := []byte{4, 2, 'h', 2, '1', 2, 'h', 1} // h=1 and h=null
			builder.Add(record.Record{Offset: 2, Timestamp: yesterday + 5, Key: []byte("k"), Value: []byte("v"), Headers: headers})
			ask(s, produceRequest(orders, 0, builder.Build()))
		}
		ask(s, fetchRequest(orders, 0, 0))
	})

	cases.story("each level of acks", func(s *side) {
		orders := s.createTopic("orders", 1)
		for _, acks := range []int16{0, 1, -1, 2, -2} {
			request := produceRequest(orders, 0, batch("a"))
			if request.Acks = acks; acks == 0 {
				send(s, request) // A reply would be taken for the next one's.
			} else {
				ask(s, request)
			}
		}
		failing := produceRequest(orders, 1, batch("a"))
		failing.Acks = 0
		ask(s, failing)
		failing.Acks = 2
		ask(s, failing)
	})

	cases.story("what does not exist", func(s *side) {
		orders := s.createTopic("orders", 2)
		request := &kmsg.ProduceRequest{Acks: -1, TimeoutMillis: requestTimeoutMillis}
		ask(s, request)
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: orders.name, TopicID: orders.id}}
		ask(s, request)
		for _, partition := range []int32{0, 1, 2, -1} {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: partition, Records: batch("a")})
		}
		request.Topics = append(request.Topics, produceRequest(s.absentTopic(), 0, batch("a")).Topics...)
		ask(s, request)
		ask(s, produceRequest(topic{name: "a b"}, 0, batch("a")))
		ask(s, produceRequest(topic{}, 0, batch("a")))
	})

	cases.story("internal topics", func(s *side) {
		ask(s, produceRequest(s.awaitTopic("__consumer_offsets", 1), 0, timedBatch(record.None, yesterday)))
	})

	cases.story("a partition named twice", func(s *side) {
		orders := s.createTopic("orders", 1)
		request := produceRequest(orders, 0, batch("a"))
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Records: batch("b")})
		ask(s, request)
		ask(s, listOffsetsRequest(orders.name, 0, latestOffset))
		s.differs(namedTwice, "Produce.Topics[*].Partitions[0 #2]", "absent", "{Partition:0 ErrorCode:NONE BaseOffset:1 *}")
		s.differs(namedTwice, "ListOffsets.*.Offset", "1", "2")
	})

	cases.story("a topic named twice", func(s *side) {
		orders := s.createTopic("orders", 2)
		request := produceRequest(orders, 0, batch("a"))
		request.Topics = append(request.Topics, produceRequest(orders, 1, batch("b")).Topics...)
		ask(s, request)
		s.differs(namedTwice, "Produce.Topics[*].Partitions[1]", "{Partition:1 ErrorCode:NONE *}", "absent")
		s.differs(namedTwice, "Produce.Topics[* #2]", "absent", "{*{Partition:1 ErrorCode:NONE *}")
	})

	cases.story("sizes", func(s *side) {
		small := s.createTopic("small", 1, "max.message.bytes=200")
		for _, size := range []int{130, 131} {
			ask(s, produceRequest(small, 0, batch(strings.Repeat("x", size))))
		}
		ask(s, produceRequest(small, 0, build(record.Builder{Codec: record.Gzip}, strings.Repeat("x", 1000))))
	})

	cases.newest().story("sizes beyond a segment, and after decompression", func(s *side) {
		large := s.createTopic("large", 1, "max.message.bytes=2000000", "segment.bytes=1048576")
		ask(s, produceRequest(large, 0, batch(strings.Repeat("x", 1<<20))))
		for i, setting := range []string{"compression.type=uncompressed", "max.decompressed.message.bytes=500"} {
			limited := s.createTopic("limited"+strings.Repeat("x", i), 1, "max.message.bytes=200", setting)
			ask(s, produceRequest(limited, 0, build(record.Builder{Codec: record.Gzip}, "a", strings.Repeat("x", 1000))))
		}
	})

	cases.story("a compacted topic needs keys", func(s *side) {
		compacted := s.createTopic("compacted", 1, "cleanup.policy=compact")
		for _, codec := range []record.Codec{record.None, record.Gzip} {
			builder := record.Builder{Codec: codec}
			for _, key := range [][]byte{{}, nil, []byte("k"), nil} {
				builder.Append(yesterday, key, nil)
			}
			ask(s, produceRequest(compacted, 0, builder.Build()))
		}
	})

	cases.story("timestamps", func(s *side) {
		const day = 24 * 60 * 60 * 1000
		bounded := s.createTopic("bounded", 1, "message.timestamp.before.max.ms=172800000")
		for _, codec := range []record.Codec{record.None, record.LZ4} {
			for _, timestamp := range []int64{yesterday, yesterday - 2*day, yesterday + 2*day, -1, -2, 0} {
				ask(s, produceRequest(bounded, 0, timedBatch(codec, yesterday, timestamp)))
			}
		}
		ask(s, fetchRequest(bounded, 0, 0))
	})

	cases.story("the broker's own timestamps", func(s *side) {
		stamped := s.createTopic("stamped", 1, "message.timestamp.type=LogAppendTime")
		ask(s, produceRequest(stamped, 0, timedBatch(record.None, yesterday, 5)))
		ask(s, produceRequest(stamped, 0, timedBatch(record.Gzip, yesterday, 5)))
		ask(s, fetchRequest(stamped, 0, 0))
	})

	for _, name := range []string{"uncompressed", "gzip", "snappy", "lz4", "zstd"} {
		cases.newest().story("a topic that stores "+name, func(s *side) {
			for _, clock := range []string{"CreateTime", "LogAppendTime"} {
				orders := s.createTopic(clock, 1, "compression.type="+name, "message.timestamp.type="+clock)
				for _, codec := range codecs {
					ask(s, produceRequest(orders, 0, timedBatch(codec, yesterday+1, yesterday+2, yesterday)))
				}
				ask(s, fetchRequest(orders, 0, 0))
			}
		})
	}

	cases.story("too few replicas for min ISR", func(s *side) {
		ask(s, produceRequest(s.createTopic("orders", 1, "min.insync.replicas=2"), 0, batch("a")))
	})

	cases.story("a transactional batch without a transactional id", func(s *side) {
		orders := s.createTopic("orders", 2)
		request := produceRequest(orders, 0, build(record.Builder{Producer: &record.Producer{ID: s.idempotentID()}, Transactional: true}, "a"))
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: 1, Records: batch("b")})
		ask(s, request)
	})

	cases.story("pipelined", func(s *side) {
		orders := s.createTopic("orders", 1)
		first, second := send(s, produceRequest(orders, 0, batch("a"))), send(s, produceRequest(orders, 0, batch("b")))
		end := send(s, listOffsetsRequest(orders.name, 0, latestOffset))
		first.reply()
		second.reply()
		end.reply()
	})

	cases.on(trio).story("on each broker", func(s *side) {
		orders := s.createTopicOn("orders", [][]int32{{1, 2}}, "min.insync.replicas=2")
		for _, n := range s.nodes {
			ask(s.dial(n.ID), produceRequest(orders, 0, batch("a")))
		}
	})
}
