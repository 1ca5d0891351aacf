package wire

import (
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// altered returns a batch of "a" and "b" after a change, with length and CRC to match.
func altered(change func(*kmsg.RecordBatch)) []byte {
	const crcAt, checkedFrom = 17, 21
	var batch kmsg.RecordBatch
	if err := batch.ReadFrom(recordtest.Batch("a", "b")); err != nil {
		panic(err)
	}
	change(&batch)
	batch.Length = int32(record.HeaderSize - record.LengthPrefixSize + len(batch.Records))
	data := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(data[crcAt:], crc32.Checksum(data[checkedFrom:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func badCRC() []byte {
	batch := recordtest.Batch("value")
	batch[len(batch)-2]++
	return batch
}

func TestABadBatchIsRefusedAndLeavesTheLogUntouched(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made, good := c.create("bad-batches", 1, "max.message.bytes=1000"), recordtest.Batch("good")
		for _, v := range c.versions(kmsg.Produce, 3) {
			for _, test := range []struct {
				what    string
				records []byte
				err     *kerr.Error
			}{
				{"a wrong CRC", badCRC(), kerr.CorruptMessage},
				{"no bytes", []byte{}, kerr.InvalidRecord},
				{"a cut batch", good[:len(good)-1], kerr.InvalidRecord},
				{"two batches", slices.Concat(good, good), kerr.InvalidRecord},
				{"too many bytes", recordtest.Batch(strings.Repeat("x", 1000)), kerr.MessageTooLarge},
				{"an old format", altered(func(b *kmsg.RecordBatch) { b.Magic = 1 }), kerr.InvalidRecord},
				{"an unknown format", altered(func(b *kmsg.RecordBatch) { b.Magic = 3 }), kerr.CorruptMessage},
				{"a base offset", altered(func(b *kmsg.RecordBatch) { b.FirstOffset = 5 }), kerr.InvalidRecord},
				{"a wrong last offset", altered(func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 5 }), kerr.InvalidRecord},
				{"too high a count", altered(func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 3, 2 }), kerr.InvalidRecord},
				{"too low a count", altered(func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta = 1, 0 }), kerr.InvalidRecord},
				{"no records", altered(func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil }), kerr.InvalidRecord},
				{"garbage", altered(func(b *kmsg.RecordBatch) { b.Records = []byte("garbage") }), kerr.InvalidRecord},
				{"a control batch", altered(func(b *kmsg.RecordBatch) { b.Attributes = 0x20 }), kerr.InvalidRecord},
				{"no sequence", altered(func(b *kmsg.RecordBatch) { b.ProducerID, b.ProducerEpoch = 1, 0 }), kerr.InvalidRecord},
				{"tomorrow's time", recordtest.Timed(time.Now().Add(24 * time.Hour).UnixMilli()), kerr.InvalidTimestamp},
			} {
				got := c.produce(v, -1, made, 0, test.records)
				wantCode(t, got.ErrorCode, test.err, v, test.what)
				want(t, got.BaseOffset, -1, v, test.what)
			}
		}
		want(t, c.write(made, "good").BaseOffset, 0)
		want(t, c.read(made), []string{"good"})
	})
}

func TestTheRecordsAtFaultAreNamed(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("faults", 1)
		for _, v := range c.versions(kmsg.Produce, 8) {
			got := c.produce(v, 1, made, 0, recordtest.Timed(1, time.Now().Add(24*time.Hour).UnixMilli(), 2))
			want(t, got.LogStartOffset, 0, v)
			if len(got.ErrorRecords) != 1 || got.ErrorRecords[0].RelativeOffset != 1 || got.ErrorMessage == nil {
				t.Errorf("v%d: got %+v, want record 1 named, and a message", v, got)
			}
		}
	})
}

func TestSaramasMissingTimestampIsDerivedAndItsEpochReplaced(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		made := c.create("sarama", 1)
		sent := altered(func(b *kmsg.RecordBatch) { b.FirstTimestamp, b.MaxTimestamp, b.PartitionLeaderEpoch = 1234, -1, 9 })
		wantCode(t, c.produce(3, 1, made, 0, sent).ErrorCode, nil)
		stored := record.Batch(c.fetchOne(fetchRequest(4, made, at(0, 0))).RecordBatches)
		must(t, stored.CheckCRC())
		want(t, stored.MaxTimestamp(), 1234)
		want(t, stored.LeaderEpoch(), 0)
	})
}

func TestEveryCodecAndBothSnappyFramingsAreRead(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		const xerialHeader = "\x82SNAPPY\x00\x00\x00\x00\x01\x00\x00\x00\x01"
		batches := [][]byte{
			altered(func(b *kmsg.RecordBatch) {
				b.Attributes, b.Records = int16(record.Snappy), snappy.Encode(nil, b.Records)
			}),
			altered(func(b *kmsg.RecordBatch) {
				framed := []byte(xerialHeader)
				for chunk := range slices.Chunk(b.Records, 5) {
					block := snappy.Encode(nil, chunk)
					framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(block))), block...)
				}
				b.Attributes, b.Records = int16(record.Snappy), framed
			}),
		}
		for codec := record.None; codec <= record.Zstd; codec++ {
			batches = append(batches, recordtest.Build(record.Builder{Codec: codec}, "a", "b"))
		}
		kept, recoded := c.create("kept-codec", 1), c.create("recoded", 1, "compression.type=snappy")
		for _, made := range []topic{kept, recoded} {
			for i, batch := range batches {
				wantCode(t, c.produce(13, 1, made, 0, batch).ErrorCode, nil, made.name, i)
			}
			want(t, c.read(made), slices.Repeat([]string{"a", "b"}, len(batches)), made.name)
		}
		stored := c.fetchOne(fetchRequest(18, recoded, at(0, 4))).RecordBatches
		want(t, string(stored[record.HeaderSize:][:len(xerialHeader)]), xerialHeader, "the framing that the broker writes")
	})
}

func TestZstdNeedsAClientThatKnowsIt(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		byProducer, byTopic := c.create("zstd-producer", 1), c.create("zstd-topic", 1, "compression.type=zstd")
		for _, v := range c.versions(kmsg.Produce, 3) {
			got := c.produce(v, 1, byProducer, 0, recordtest.Build(record.Builder{Codec: record.Zstd}, "value"))
			wantCode(t, got.ErrorCode, since(v, 7, nil, kerr.UnsupportedCompressionType), "Produce", v)
			wantCode(t, c.produce(v, 1, byTopic, 0, recordtest.Batch("value")).ErrorCode, nil, "Produce", v)
		}
		for _, v := range c.versions(kmsg.Fetch, 4) {
			wantCode(t, c.fetchOne(fetchRequest(v, byProducer, at(0, 0))).ErrorCode, nil, "Fetch", v)
			wantCode(t, c.fetchOne(fetchRequest(v, byTopic, at(0, 0))).ErrorCode, nil, "Fetch of a zstd topic", v)
		}
	})
}
