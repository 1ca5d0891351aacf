//go:build conformance

package conformance

import (
	"encoding/binary"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// edited returns a batch after a change, with its length and checksum mended.
func edited(data []byte, change func(*kmsg.RecordBatch)) []byte {
	var b kmsg.RecordBatch
	if err := b.ReadFrom(slices.Clone(data)); err != nil {
		panic(err)
	}
	change(&b)
	b.Length = int32(len(b.AppendTo(nil)) - record.LengthPrefixSize)
	data = b.AppendTo(nil)
	binary.BigEndian.PutUint32(data[checksumAt:], checksum(data))
	return data
}

// Where the fields of a one-letter record of batch lie, from its start.
const recordLengthAt, recordAttributesAt, offsetDeltaAt, keyLengthAt, valueLengthAt, headerCountAt, shortRecordSize = 0, 1, 3, 4, 5, 7, 8

func TestBadBatches(t *testing.T) {
	type header = kmsg.RecordBatch
	good, zipped := batch("a", "b"), build(record.Builder{Codec: record.Gzip}, "a", "b")
	withByte := func(at int, value byte) []byte { return slices.Replace(slices.Clone(good), at, at+1, value) }
	inRecord := func(at int, value byte) []byte { return edited(good, func(b *header) { b.Records[at] = value }) }

	for _, bad := range []struct {
		name    string
		data    []byte
		differs func(*side) // if it does
	}{
		{name: "null", data: nil, differs: nullRecordsDiffer},
		{name: "empty", data: []byte{}},
		{name: "a few bytes", data: good[:10]},
		{name: "half a header", data: good[:30]},
		{name: "cut short", data: good[:len(good)-1]},
		{name: "two batches", data: slices.Concat(good, good)},
		{name: "trailing bytes", data: slices.Concat(good, []byte{1, 2, 3}), differs: malformedBatchDiffers},
		{name: "wrong checksum", data: withByte(checksumAt, ^good[checksumAt])},
		{name: "negative length", data: withByte(8, 0xff)},
		{name: "length below a header", data: withByte(11, 20)},
		{name: "format 1", data: withByte(16, 1)},
		{name: "format 3", data: withByte(16, 3)},
		{name: "base offset", data: edited(good, func(b *header) { b.FirstOffset = 5 })},
		{name: "leader epoch", data: edited(good, func(b *header) { b.PartitionLeaderEpoch = 7 })},
		{name: "no records", data: edited(good, func(b *header) { b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil })},
		{name: "count too low", data: edited(good, func(b *header) { b.NumRecords, b.LastOffsetDelta = 1, 0 })},
		{name: "count too high", data: edited(good, func(b *header) { b.NumRecords, b.LastOffsetDelta = 3, 2 })},
		{name: "last offset", data: edited(good, func(b *header) { b.LastOffsetDelta = 5 })},
		{name: "no greatest timestamp", data: edited(good, func(b *header) { b.MaxTimestamp = -1 })},
		{name: "wrong greatest timestamp", data: edited(zipped, func(b *header) { b.MaxTimestamp++ })},
		{name: "unknown codec", data: edited(good, func(b *header) { b.Attributes = 5 }), differs: unknownCodecDiffers},
		{name: "marked with append time", data: edited(good, func(b *header) { b.Attributes = 1 << 3 })},
		{name: "transactional without a producer", data: edited(good, func(b *header) { b.Attributes = 1 << 4 })},
		{name: "control", data: edited(good, func(b *header) { b.Attributes = 1 << 5 })},
		{name: "delete horizon", data: edited(good, func(b *header) { b.Attributes = 1 << 6 }), differs: attributesDiffer},
		{name: "unknown attribute", data: edited(good, func(b *header) { b.Attributes = 1 << 9 }), differs: attributesDiffer},
		{name: "producer without a sequence", data: edited(good, func(b *header) { b.ProducerID, b.ProducerEpoch = 1<<40, 0 })},
		{name: "producer without an epoch", data: edited(good, func(b *header) { b.ProducerID, b.FirstSequence = 1<<40, 0 })},
		{name: "not gzip", data: edited(good, func(b *header) { b.Attributes = 1 }), differs: undecodableBatchDiffers},
		{name: "not snappy", data: edited(good, func(b *header) { b.Attributes = 2 }), differs: undecodableBatchDiffers},
		{name: "not lz4", data: edited(good, func(b *header) { b.Attributes = 3 }), differs: undecodableBatchDiffers},
		{name: "not zstd", data: edited(good, func(b *header) { b.Attributes = 4 }), differs: undecodableBatchDiffers},
		{name: "gzip cut short", data: edited(zipped, func(b *header) { b.Records = b.Records[:15] }), differs: undecodableBatchDiffers},
		{name: "record too long", data: inRecord(recordLengthAt, 100)},
		{name: "record too short", data: inRecord(recordLengthAt, 4)},
		{name: "record attributes", data: inRecord(recordAttributesAt, 1)},
		{name: "repeated offset", data: inRecord(shortRecordSize+offsetDeltaAt, 0), differs: malformedBatchDiffers},
		{name: "key length below -1", data: inRecord(keyLengthAt, 3), differs: malformedBatchDiffers},
		{name: "value too long", data: inRecord(valueLengthAt, 100)},
		{name: "negative count of headers", data: inRecord(headerCountAt, 1)},
	} {
		api(t, kmsg.Produce).newest().story(bad.name, func(s *side) {
			orders := s.createTopic("orders", 1)
			if bad.differs != nil {
				bad.differs(s)
			}
			ask(s, produceRequest(orders, 0, bad.data))
			ask(s.dial(1), fetchRequest(orders, 0, 0))
		})
	}
}

func nullRecordsDiffer(s *side) {
	if s.cluster == s.pair.kafka {
		s.patience = time.Second
	}
	s.differs("Null records in Produce", "Produce", string(noReply), "*ErrorCode:INVALID_RECORD*")
}

func malformedBatchDiffers(s *side) {
	const row = "A batch with trailing bytes, repeated offsets or a key length below -1"
	s.differs(row, "Produce.*.ErrorCode", "NONE", "INVALID_RECORD")
	s.differs(row, "Produce.*.BaseOffset", "0", "-1")
	s.differs(row, "Produce.*.LogStartOffset", "0", "-1")
	s.differs(row, "Produce.*.ErrorRecords", "null", "{{RelativeOffset:1}}")
	s.differs(row, "Fetch.*.HighWatermark", "2", "0")
	s.differs(row, "Fetch.*.LastStableOffset", "2", "0")
	s.differs(row, "Fetch.*.RecordBatches", "{*}", "[]")
}

func undecodableBatchDiffers(s *side) {
	s.differs("A batch that does not decompress", "Produce.*.ErrorCode", "UNKNOWN_SERVER_ERROR", "INVALID_RECORD")
}

func unknownCodecDiffers(s *side) {
	const row = "A batch with an unknown codec"
	s.differs(row, "Produce.*.ErrorCode", "UNKNOWN_SERVER_ERROR", "UNSUPPORTED_COMPRESSION_TYPE")
	s.differs(row, "Produce.*.LogStartOffset", "0", "-1")
}

func attributesDiffer(s *side) {
	const row = "A batch with a delete horizon, or unknown attributes"
	s.differs(row, "Fetch.*.Header.Attributes", "64", "0")
	s.differs(row, "Fetch.*.Header.Attributes", "512", "0")
}
