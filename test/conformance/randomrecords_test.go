//go:build conformance

package conformance

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// traffic is the state of a random sequence of reads and writes.
type traffic struct {
	*side
	random    *rand.Rand
	topics    []topic
	producers []int64
	ends      map[place]int64
	trimmed   map[place]bool
	writers   map[writer]record.Producer // what each should send next

	sessionID, sessionEpoch int32
}

type place struct {
	topic     topic
	partition int32
}

type writer struct {
	place
	id int64
}

func TestRandomRecords(t *testing.T) {
	api(t, kmsg.Produce).sequences(300, func(s *side, random *rand.Rand) []step {
		r := &traffic{side: s, random: random, ends: map[place]int64{}, trimmed: map[place]bool{}, writers: map[writer]record.Producer{}}
		r.topics = []topic{s.createTopic("plain", 2), s.createTopic("keyed", 2, "cleanup.policy=compact,delete", "min.compaction.lag.ms=864000000")}
		r.producers = []int64{s.idempotentID(), s.idempotentID()}
		return []step{{8, r.produce}, {5, r.fetch}, {3, r.fetchInSession}, {4, r.listOffsets}, {1, r.deleteRecords}, {1, r.describeProducers}}
	})
}

func (r *traffic) rarely() bool { return r.random.IntN(12) == 0 }

func (r *traffic) anyPlace() place {
	p := place{pick(r.random, r.topics...), r.random.Int32N(2)}
	if r.rarely() {
		p = pick(r.random, place{p.topic, 2}, place{r.absentTopic(), 0})
	}
	return p
}

// anyOffset is mostly near the log's end, and sometimes beyond it.
func (r *traffic) anyOffset(p place) int64 { return r.ends[p] + 1 - r.random.Int64N(12) }

func (r *traffic) anyTime() int64 { return yesterday + r.random.Int64N(100) }

func (r *traffic) produce() {
	w := writer{r.anyPlace(), pick(r.random, r.producers...)}
	builder := record.Builder{Codec: pick(r.random, codecs...)}
	next := r.writers[w]
	if next.ID = w.id; r.random.IntN(2) == 0 {
		if r.rarely() {
			next.Epoch, next.Sequence = max(0, next.Epoch+pick[int16](r.random, -1, 1, 1)), 0
		}
		if r.rarely() {
			next.Sequence = max(0, next.Sequence+r.random.Int32N(8)-6)
		}
		builder.Producer = &next
	}
	count := 1 + r.random.Int32N(3)
	for range count {
		key := fmt.Append(nil, r.random.IntN(5))
		if r.rarely() {
			key = nil
		}
		builder.Append(r.anyTime(), key, []byte(strings.Repeat("v", r.random.IntN(40))))
	}
	reply := askAt(r, r.anyVersion(r.random, kmsg.Produce, oldestProduce), produceRequest(w.topic, w.partition, builder.Build()))
	if written := reply.Topics[0].Partitions[0]; written.ErrorCode == 0 && written.BaseOffset == r.ends[w.place] {
		r.ends[w.place] += int64(count)
		if builder.Producer != nil {
			next.Sequence += count
			r.writers[w] = next
		}
	}
}

func (r *traffic) fetch() {
	p := r.anyPlace()
	request := fetchRequest(p.topic, p.partition, r.anyOffset(p))
	request.IsolationLevel = pick[int8](r.random, 0, 1)
	request.Topics[0].Partitions[0].PartitionMaxBytes = pick[int32](r.random, 1, 1<<20)
	askAt(r, r.anyVersion(r.random, kmsg.Fetch, 0), request)
}

func (r *traffic) fetchInSession() {
	p := r.anyPlace()
	request := fetchRequest(p.topic, p.partition, r.anyOffset(p))
	request.SessionID, request.SessionEpoch = r.sessionID, r.sessionEpoch
	if gone := r.anyPlace(); r.sessionID != 0 && r.random.IntN(3) == 0 {
		request.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{TopicID: gone.topic.id, Partitions: []int32{gone.partition}}}
	}
	if r.sessionID, r.sessionEpoch = askMerged(r, request).SessionID, r.sessionEpoch+1; r.sessionID == 0 {
		r.sessionEpoch = 0
	}
}

func (r *traffic) listOffsets() {
	p := r.anyPlace()
	timestamp := pick(r.random, latestOffset, earliestOffset, greatestTimestamp, -4, r.anyTime(), r.anyTime())
	if timestamp == greatestTimestamp && r.trimmed[p] {
		return // Kafka may find a deleted record, as TestListOffsets shows.
	}
	request := listOffsetsRequest(p.topic.name, p.partition, timestamp)
	request.IsolationLevel = pick[int8](r.random, 0, 1)
	askAt(r, r.anyVersion(r.random, kmsg.ListOffsets, 0), request)
}

func (r *traffic) deleteRecords() {
	p := r.anyPlace()
	r.trimmed[p] = true
	askAt(r, r.anyVersion(r.random, kmsg.DeleteRecords, 0), deleteRecordsRequest(p.topic, p.partition, r.anyOffset(p)))
}

func (r *traffic) describeProducers() {
	p := r.anyPlace()
	ask(r, producersRequest(p.topic.name, p.partition))
}
