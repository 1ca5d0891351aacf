package cluster

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// FetchRequest returns a consumer's fetch that does not wait.
func (t *Topic) FetchRequest(from kafka.Offset) *kmsg.FetchRequest {
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = int64(from), 1<<30
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.MinBytes, request.SessionEpoch = 16, 1, -1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.Name, TopicID: t.ID, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	return request
}

// ListOffset asks a broker for the offset at a time, or at -1 (latest) or -2 (earliest).
func (t *Topic) ListOffset(broker int32, timestamp int64) (kafka.Offset, error) {
	query := kmsg.NewListOffsetsRequestTopicPartition()
	query.Timestamp = timestamp
	request := kmsg.NewPtrListOffsetsRequest()
	request.Version = 9
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.Name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{query}}}
	reply, err := t.c.Send(t.c.t.Context(), t.c.nodes[broker].Address(), request)
	if err != nil {
		return kafka.NoOffset, err
	}
	found := reply.(*kmsg.ListOffsetsResponse).Topics[0].Partitions[0]
	return kafka.Offset(found.Offset), kerr.ErrorForCode(found.ErrorCode)
}

// ReadFrom returns all the values that one broker shows a consumer.
func (t *Topic) ReadFrom(broker int32) []string {
	t.c.t.Helper()
	values, _, err := t.read(broker, 0)
	t.c.must(err)
	return values
}

// read also returns the offsets that it saw.
func (t *Topic) read(broker int32, next kafka.Offset) (values []string, offsets map[kafka.Offset]bool, err error) {
	offsets = map[kafka.Offset]bool{}
	for {
		reply, err := t.c.Send(t.c.t.Context(), t.c.nodes[broker].Address(), t.FetchRequest(next))
		if err != nil {
			return nil, nil, err
		}
		result := reply.(*kmsg.FetchResponse).Topics[0].Partitions[0]
		if result.ErrorCode != 0 || len(result.RecordBatches) == 0 {
			return values, offsets, kerr.ErrorForCode(result.ErrorCode)
		}
		for batch, rest, err := record.Next(result.RecordBatches); err == nil; batch, rest, err = record.Next(rest) {
			t.c.must(batch.Each(func(r record.Record) bool {
				if r.Offset >= next {
					values, offsets[r.Offset] = append(values, string(r.Value)), true
					t.promise(r.Offset, string(r.Value))
				}
				return true
			}))
			next = batch.LastOffset() + 1
		}
	}
}

// Read returns all the values, from a leader that is sure of its high watermark.
func (t *Topic) Read() (values []string) {
	t.c.t.Helper()
	t.withLeader("a read", func(leader int32) error {
		if _, err := t.ListOffset(leader, -1); err != nil {
			return err
		}
		start, err := t.ListOffset(leader, -2)
		if err != nil {
			return err
		}
		var seen map[kafka.Offset]bool
		if values, seen, err = t.read(leader, start); err == nil {
			t.wantPromisesKept(seen)
		}
		return err
	})
	return values
}

func (t *Topic) wantPromisesKept(seen map[kafka.Offset]bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for offset, value := range t.promised {
		if !seen[offset] {
			t.c.t.Errorf("%.40q at offset %d of %s is lost", value, offset, t.Name)
		}
	}
}

// Want fails the test unless the topic holds exactly these values.
func (t *Topic) Want(values ...string) {
	t.c.t.Helper()
	if got := t.Read(); !slices.Equal(got, values) {
		t.c.t.Fatalf("%s holds %.40q, want %.40q", t.Name, got, values)
	}
}

func (t *Topic) verify() {
	t.c.t.Helper()
	replicas := slices.Sorted(slices.Values(t.Partition().Replicas))
	t.AwaitISR(replicas...)
	t.Write("writes resume")
	t.Read()
	t.c.Await("the replicas of "+t.Name+" to hold the same bytes", func() bool {
		first := t.logBytes(replicas[0])
		return !slices.ContainsFunc(replicas[1:], func(id int32) bool { return !bytes.Equal(first, t.logBytes(id)) })
	})
}
