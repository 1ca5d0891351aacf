package record_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

type badBatch struct {
	name string
	data []byte
	want *kerr.Error
}

func badBatches() []badBatch {
	type batch = kmsg.RecordBatch
	good, plain := foreignBatch(nil), foreignRecords(numbered(3)...)
	withLength := func(length int) []byte {
		data := slices.Clone(good)
		binary.BigEndian.PutUint32(data[8:], uint32(length))
		return data
	}
	oneRecord := func(encoded ...byte) []byte { return withPayload(record.None, 1, encoded) }
	cases := []badBatch{
		{"no bytes", nil, kerr.InvalidRecord},
		{"half a header", good[:30], kerr.InvalidRecord},
		{"wrong CRC", append(slices.Clone(good[:len(good)-1]), 1), kerr.CorruptMessage},
		{"length too great", withLength(len(good)), kerr.InvalidRecord},
		{"length too small", withLength(len(good) - 13), kerr.CorruptMessage},
		{"length below a header", withLength(20), kerr.CorruptMessage},
		{"length negative", withLength(-1), kerr.CorruptMessage},
		{"two batches", slices.Concat(good, good), kerr.InvalidRecord},
		{"bytes after the batch", slices.Concat(good, []byte{0}), kerr.InvalidRecord},
		{"too large", withRecords(record.None, kmsg.Record{Value: make([]byte, 1<<20)}), kerr.MessageTooLarge},
		{"magic 0", foreignBatch(func(b *batch) { b.Magic = 0 }), kerr.InvalidRecord},
		{"magic 1", foreignBatch(func(b *batch) { b.Magic = 1 }), kerr.InvalidRecord},
		{"magic 3", foreignBatch(func(b *batch) { b.Magic = 3 }), kerr.CorruptMessage},
		{"unknown codec", foreignBatch(func(b *batch) { b.Attributes = 5 }), kerr.UnsupportedCompressionType},
		{"control batch", foreignBatch(func(b *batch) { b.Attributes = 0x20 }), kerr.InvalidRecord},
		{"transaction without producer", foreignBatch(func(b *batch) { b.Attributes = 0x10 }), kerr.InvalidRecord},
		{"negative sequence", foreignBatch(func(b *batch) { b.ProducerID, b.ProducerEpoch = 7, 0 }), kerr.InvalidRecord},
		{"base offset not zero", foreignBatch(func(b *batch) { b.FirstOffset = 1 }), kerr.InvalidRecord},
		{"count against offsets", foreignBatch(func(b *batch) { b.LastOffsetDelta = 3 }), kerr.InvalidRecord},
		{"no records", withPayload(record.None, 0, nil), kerr.InvalidRecord},
		{"negative record length", oneRecord(1, 0, 0, 0, 1, 1, 0), kerr.InvalidRecord},
		{"record longer than its fields", oneRecord(14, 0, 0, 0, 1, 1, 0, 0), kerr.InvalidRecord},
		{"value beyond its record", oneRecord(12, 0, 0, 0, 1, 40, 0), kerr.InvalidRecord},
		{"negative header count", oneRecord(12, 0, 0, 0, 1, 1, 1), kerr.InvalidRecord},
		{"null header key", oneRecord(16, 0, 0, 0, 1, 1, 2, 1, 1), kerr.InvalidRecord},
		{"null header key, mid-batch", withPayload(record.None, 2, []byte{16, 0, 0, 0, 1, 1, 2, 1, 1, 12, 0, 0, 2, 1, 1, 0}), kerr.InvalidRecord},
		{"key length below null, mid-batch", withPayload(record.None, 2, []byte{12, 0, 0, 0, 3, 1, 0, 12, 0, 0, 2, 1, 1, 0}), kerr.InvalidRecord},
		{"overlong varint", oneRecord(22, 0, 0, 0x80, 0x80, 0x80, 0x80, 0x80, 0, 1, 1, 0), kerr.InvalidRecord},
		{"S2 for snappy", withPayload(record.Snappy, 1, s2.Encode(nil, foreignRecords(kmsg.Record{Value: make([]byte, 200)}))), kerr.InvalidRecord},
	}
	for _, codec := range codecs {
		compressed, garbage := foreignCompress(codec, plain), bytes.Repeat([]byte{0xfe, 0x07}, 40)
		cases = append(cases, []badBatch{
			{codec.String() + ": count too great", withPayload(codec, 4, compressed), kerr.InvalidRecord},
			{codec.String() + ": count too small", withPayload(codec, 2, compressed), kerr.InvalidRecord},
			{codec.String() + ": garbage payload", withPayload(codec, 3, garbage), kerr.InvalidRecord},
			{codec.String() + ": garbage records", withPayload(codec, 3, foreignCompress(codec, garbage)), kerr.InvalidRecord},
			{codec.String() + ": repeated offset", withRecords(codec, kmsg.Record{}, kmsg.Record{}), kerr.InvalidRecord},
		}...)
	}
	return cases
}

func TestABadBatchIsRefusedWithItsErrorCodeAndLeftUnchanged(t *testing.T) {
	for _, c := range badBatches() {
		data := slices.Clone(c.data)
		batch, err := record.Accept(data, rules())
		if batch != nil || kafka.ErrorCode(err) != c.want.Code || !bytes.Equal(data, c.data) {
			t.Errorf("%s: got code %d (%v), want %s", c.name, kafka.ErrorCode(err), err, c.want.Message)
		}
	}
}

func TestAPayloadCutAnywhereIsRefused(t *testing.T) {
	for _, codec := range codecs {
		payload := foreignCompress(codec, foreignRecords(numbered(3)...))
		for size := range payload {
			if _, err := record.Accept(withPayload(codec, 3, payload[:size]), rules()); !errors.Is(err, kerr.InvalidRecord) {
				t.Errorf("%v cut to %d of %d bytes: %v", codec, size, len(payload), err)
			}
		}
	}
}

func TestWhateverDamageIsAcceptedCanBeRead(t *testing.T) {
	random, defaults := rand.New(rand.NewPCG(1, 2)), rules()
	records := numbered(4)
	records[1].Headers = []kmsg.Header{{Key: "k", Value: []byte("v")}}
	for _, codec := range codecs {
		payload := foreignCompress(codec, foreignRecords(records...))
		rounds := 40
		if codec == record.None {
			rounds = 3000 // Here the damage reaches the parser, and a round is cheap.
		}
		for range rounds {
			damaged := slices.Clone(payload)
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
			data := withPayload(codec, len(records), damaged)
			readErr := record.Batch(data).Each(func(record.Record) bool { return true })
			skimErr := record.Batch(data).EachTimestamp(func(kafka.Offset, int64) bool { return true })
			if (readErr == nil) != (skimErr == nil) {
				t.Fatalf("%v: reading %x gave %v, but skimming it %v", codec, damaged, readErr, skimErr)
			}
			if batch, err := record.Accept(data, defaults); err == nil && (readErr != nil || len(foreignRead(t, batch)) != len(records)) {
				t.Fatalf("%v: accepted the unreadable %x (%v)", codec, damaged, readErr)
			}
		}
	}
}

// Accept has a shortcut for simple records, which Each does not take.
func TestAcceptAgreesWithEachOnEveryChangeOfOneByte(t *testing.T) {
	defaults := rules()
	payload := foreignRecords(
		kmsg.Record{Key: []byte("k"), Value: make([]byte, 70), TimestampDelta64: -100},
		kmsg.Record{OffsetDelta: 1, Headers: []kmsg.Header{{Key: "a"}, {Value: []byte{1}}}},
		kmsg.Record{OffsetDelta: 2, TimestampDelta64: 3},
	)
	for n := range 256 * len(payload) {
		changed := slices.Clone(payload)
		changed[n/256] = byte(n)
		data, next, greatest := withPayload(record.None, 3, changed), kafka.Offset(0), kafka.NoTimestamp
		readErr := record.Batch(data).Each(func(r record.Record) bool {
			if r.Offset == next {
				next, greatest = next+1, max(greatest, r.Timestamp)
			}
			return true
		})
		batch, err := record.Accept(data, defaults)
		if sound := readErr == nil && next == 3; sound != (err == nil) || sound && batch.MaxTimestamp() != greatest {
			t.Fatalf("%x: Accept gave %v; Each gave %v, with %d records in order", changed, err, readErr, next)
		}
	}
}

func TestSettingsRefuseOtherwiseGoodBatches(t *testing.T) {
	oldRequest, smallSegments := rules(), rules()
	oldRequest.AllowZstd, smallSegments.Topic.SegmentBytes = false, 100
	for _, c := range []struct {
		data  []byte
		rules record.Rules
		want  error
	}{
		{withRecords(record.Zstd, numbered(1)...), oldRequest, kerr.UnsupportedCompressionType},
		{foreignBatch(nil), smallSegments, kerr.RecordListTooLarge},
		{withRecords(record.Zstd, numbered(100)...), rules("compression.type", "uncompressed", "max.message.bytes", "2000"), kerr.MessageTooLarge},
		{foreignBatch(func(b *kmsg.RecordBatch) { b.Attributes = 0x08 }), rules("message.timestamp.type", "LogAppendTime"), kerr.InvalidTimestamp},
	} {
		accept(t, slices.Clone(c.data), rules())
		if _, err := record.Accept(c.data, c.rules); !errors.Is(err, c.want) {
			t.Errorf("got %v, want %v", err, c.want)
		}
	}
}

func stampedAt(timestamps ...int64) []byte {
	records := numbered(len(timestamps))
	for i, timestamp := range timestamps {
		records[i].TimestampDelta64 = timestamp - now
	}
	return withRecords(record.None, records...)
}

func TestTimestampsOutOfRangeAreNamedByRecord(t *testing.T) {
	_, err := record.Accept(stampedAt(now-10, now-11, now+20, now+21, -1, math.MinInt64, math.MaxInt64),
		rules("message.timestamp.before.max.ms", "10", "message.timestamp.after.max.ms", "20"))
	rejected, ok := errors.AsType[*record.RejectedError](err)
	if !ok || !errors.Is(err, kerr.InvalidTimestamp) {
		t.Fatalf("got %v", err)
	}
	var indexes []int32
	for _, r := range rejected.Records {
		indexes = append(indexes, r.Index)
	}
	if want := []int32{1, 3, 5, 6}; !slices.Equal(indexes, want) {
		t.Fatalf("rejected records %v, want %v", indexes, want)
	}
}

func TestTheListOfRejectedRecordsIsBounded(t *testing.T) {
	_, err := record.Accept(withRecords(record.None, make([]kmsg.Record, 1000)...), rules())
	if rejected, ok := errors.AsType[*record.RejectedError](err); !ok || len(rejected.Records) != record.MaxRejectedRecords {
		t.Fatalf("got %v", err)
	}
}

func TestTheGreatestTimestampComesFromTheRecords(t *testing.T) {
	records := numbered(3)
	records[1].TimestampDelta64 = 9
	for _, claimed := range []int64{-1, now + 1000} {
		data := foreignBatch(func(b *kmsg.RecordBatch) { b.MaxTimestamp, b.Records = claimed, foreignRecords(records...) })
		if got := accept(t, data, rules()).MaxTimestamp(); got != now+9 {
			t.Errorf("a claim of %d became %d, want %d", claimed, got, now+9)
		}
	}
}

func TestAClientCannotSetTheBrokersFlags(t *testing.T) {
	batch := accept(t, foreignBatch(func(b *kmsg.RecordBatch) { b.Attributes = 0x48 }), rules())
	if batch.HasDeleteHorizon() || batch.IsLogAppendTime() {
		t.Fatalf("attributes are %x", batch[21:23])
	}
}

func TestLogAppendTimeReplacesEveryTimestamp(t *testing.T) {
	batch := accept(t, stampedAt(5, math.MaxInt64), rules("message.timestamp.type", "LogAppendTime"))
	var seen []int64
	for _, r := range foreignRead(t, batch) {
		seen = append(seen, r.Timestamp.UnixMilli())
	}
	err := batch.EachTimestamp(func(_ kafka.Offset, timestamp int64) bool {
		seen = append(seen, timestamp)
		return true
	})
	if err != nil || !slices.Equal(seen, []int64{now, now, now, now}) {
		t.Fatalf("timestamps are %v, %v", seen, err)
	}
}

func TestOnlyAnotherCodecMakesACopy(t *testing.T) {
	records := numbered(2000)
	for _, from := range codecs {
		data := withRecords(from, records...)
		if kept := accept(t, data, rules()); &kept[0] != &data[0] || !bytes.Equal(kept, withRecords(from, records...)) {
			t.Errorf("%v was not kept as the producer sent it", from)
		}
		for _, to := range codecs {
			batch := accept(t, data, rules("compression.type", to.String()))
			if batch.Codec() != to || (&batch[0] == &data[0]) != (from == to) {
				t.Errorf("%v to %v gave %v, or the wrong memory", from, to, batch.Codec())
			}
			if !slices.EqualFunc(foreignRead(t, batch), records, func(got *kgo.Record, want kmsg.Record) bool { return bytes.Equal(got.Value, want.Value) }) {
				t.Errorf("%v to %v changed the records", from, to)
			}
		}
	}
}

func TestATopicsCompressionLevelHasAnEffect(t *testing.T) {
	random, records := rand.New(rand.NewPCG(3, 4)), numbered(2000)
	for i := range records {
		records[i].Value = nil
		for range 10 {
			records[i].Value = append(records[i].Value, []string{"leader ", "follower ", "epoch ", "offset ", "log "}[random.IntN(5)]...)
		}
	}
	data := withRecords(record.None, records...)
	for codec, levels := range map[string][2]string{"gzip": {"1", "9"}, "lz4": {"9", "17"}, "zstd": {"1", "22"}} {
		size := func(level string) int {
			return len(accept(t, data, rules("compression.type", codec, "compression."+codec+".level", level)))
		}
		if fast, small := size(levels[0]), size(levels[1]); small >= fast {
			t.Errorf("%s levels %v give %d and %d bytes", codec, levels, fast, small)
		}
	}
}
