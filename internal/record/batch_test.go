package record_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

func TestTheBuilderWritesTheBytesThatFranzGoDoes(t *testing.T) {
	builder := record.Builder{BaseOffset: 40, LeaderEpoch: 3, Transactional: true, Producer: &record.Producer{ID: 7, Epoch: 2, Sequence: math.MaxInt32 - 1}}
	builder.Append(now, nil, []byte{})
	builder.Add(record.Record{Offset: 42, Timestamp: now + 5, Key: []byte("k"), Headers: recordtest.Header("h", nil)})
	builder.ExtendTo(43)
	b := builder.Build()

	want := foreignBatch(func(b *kmsg.RecordBatch) {
		b.FirstOffset, b.PartitionLeaderEpoch, b.Attributes, b.LastOffsetDelta, b.NumRecords = 40, 3, 0x10, 3, 2
		b.ProducerID, b.ProducerEpoch, b.FirstSequence, b.MaxTimestamp = 7, 2, math.MaxInt32-1, now+5
		b.Records = foreignRecords(kmsg.Record{Value: []byte{}},
			kmsg.Record{OffsetDelta: 2, TimestampDelta64: 5, Key: []byte("k"), Headers: []kmsg.Header{{Key: "h"}}})
	})
	if !bytes.Equal(b, want) {
		t.Fatalf("built\n%x, want\n%x", b, want)
	}

	b = b[:record.HeaderSize]
	got := []int64{
		int64(b.BaseOffset()), int64(b.LastOffset()), int64(b.LeaderEpoch()), int64(b.Size()), int64(b.Count()), b.BaseTimestamp(),
		b.MaxTimestamp(), b.ProducerID(), int64(b.ProducerEpoch()), int64(b.BaseSequence()), int64(b.LastSequence()),
	}
	if diff := cmp.Diff([]int64{40, 43, 3, int64(len(want)), 2, now, now + 5, 7, 2, math.MaxInt32 - 1, 1}, got); diff != "" || !b.IsTransactional() || b.IsControl() {
		t.Fatalf("the header reads back otherwise:\n%s", diff)
	}
}

func TestRecordsOfAnySizeReadBackInEveryCodec(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	field := func(limit int) []byte {
		if random.IntN(5) == 0 {
			return nil
		}
		return bytes.Repeat([]byte{byte(random.Uint32())}, random.IntN(limit))
	}
	for _, codec := range codecs {
		// Small records put every kind of field across the window's edge; large ones outgrow it.
		for limit, count := range map[int]int{8: 20_000, 300_000: 5} {
			builder := record.Builder{Codec: codec}
			want := make([]record.Record, count)
			for i := range want {
				want[i] = record.Record{
					Offset: kafka.Offset(i), Timestamp: now - random.Int64N(1<<30), Key: field(limit), Value: field(limit),
					Headers: recordtest.Header("h", field(4)),
				}
				builder.Add(want[i])
			}
			batch := accept(t, builder.Build(), rules("max.message.bytes", "10000000"))
			foreign, i := foreignRead(t, batch), 0
			err := batch.Each(func(r record.Record) bool {
				if !reflect.DeepEqual(r, want[i]) || !bytes.Equal(foreign[i].Value, r.Value) || foreign[i].Timestamp.UnixMilli() != r.Timestamp {
					t.Fatalf("%v: record %d of %d differs", codec, i, count)
				}
				i++
				return true
			})
			if err != nil || i != count {
				t.Fatalf("%v: read %d of %d records, %v", codec, i, count, err)
			}
		}
	}
}

func TestEachStopsWhenAsked(t *testing.T) {
	calls := 0
	if err := recordtest.Batch("a", "b").Each(func(record.Record) bool { calls++; return false }); err != nil || calls != 1 {
		t.Fatalf("%d calls, %v", calls, err)
	}
}

func TestStampingKeepsTheChecksum(t *testing.T) {
	b := recordtest.Batch("a", "b")
	b.Stamp(10, 4)
	if err := b.CheckCRC(); err != nil || b.LastOffset() != 11 || b.LeaderEpoch() != 4 || b.LastSequence() != -1 {
		t.Fatalf("last offset %d, epoch %d, %v", b.LastOffset(), b.LeaderEpoch(), err)
	}
}

func TestNextTellsAPartialBatchFromAWholeOne(t *testing.T) {
	first, second := recordtest.Batch("a", "b"), recordtest.Idempotent(1, 0, 0, "c")
	for size := range second {
		data := slices.Concat(first, second[:size])
		got, rest, err := record.Next(data)
		if err != nil || !bytes.Equal(got, first) || !slices.Equal(recordtest.Values(data), []string{"a", "b"}) {
			t.Fatalf("the first batch was not split off: %v", err)
		}
		if _, _, err := record.Next(rest); !errors.Is(err, record.ErrPartial) {
			t.Fatalf("%d bytes of a batch gave %v", size, err)
		}
	}
}

func TestCheckHeaderRefusesWhatNoLogCanHold(t *testing.T) {
	type batch = kmsg.RecordBatch
	for name, data := range map[string][]byte{
		"zeros":            make([]byte, 100),
		"no length":        slices.Concat(make([]byte, 12), foreignBatch(nil)[12:]),
		"negative offset":  foreignBatch(func(b *batch) { b.FirstOffset = -1 }),
		"offset overflow":  foreignBatch(func(b *batch) { b.FirstOffset = math.MaxInt64 - 1 }),
		"offsets descend":  foreignBatch(func(b *batch) { b.LastOffsetDelta = -1 }),
		"too many records": foreignBatch(func(b *batch) { b.NumRecords = 4 }),
		"unknown codec":    foreignBatch(func(b *batch) { b.Attributes = 7 }),
	} {
		if _, _, err := record.Next(data); !errors.Is(err, kerr.CorruptMessage) {
			t.Errorf("%s: %v", name, err)
		}
	}
	var emptied record.Builder
	emptied.ExtendTo(5)
	if err := emptied.Build().CheckHeader(); err != nil {
		t.Errorf("a batch that compaction emptied: %v", err)
	}
}
