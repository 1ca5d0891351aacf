//go:build conformance

package conformance

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

// yesterday is the timestamp of the stories' records. It is the same on both
// sides, is not taken for the broker's clock, and is within retention.
var yesterday = runStart.Add(-24 * time.Hour).UnixMilli()

// batch returns what a plain producer sends.
func batch(values ...string) []byte { return build(record.Builder{}, values...) }

// build is batch with a builder's codec and producer.
func build(builder record.Builder, values ...string) []byte {
	for _, value := range values {
		builder.Append(yesterday, nil, []byte(value))
	}
	return builder.Build()
}

// Where a batch's checksum is, and where what it covers begins.
const checksumAt, checkedFrom = 17, 21

func checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[checkedFrom:], crc32.MakeTable(crc32.Castagnoli))
}

// fetchedBatch is a batch as franz-go reads it. Its checksum covers ids and times, and
// its length depends on the compressor, so neither is compared as a number.
type fetchedBatch struct {
	Header           kmsg.RecordBatch
	Records          []kmsg.Record
	Damaged, Partial bool
}

func decodeBatches(data []byte) []fetchedBatch {
	batches := []fetchedBatch{}
	for len(data) > 0 {
		var b fetchedBatch
		if b.Header.ReadFrom(data) != nil {
			return append(batches, fetchedBatch{Partial: true})
		}
		size := record.LengthPrefixSize + b.Header.Length
		codec := kgo.CompressionCodecType(b.Header.Attributes & 7)
		records, err := kgo.DefaultDecompressor().Decompress(b.Header.Records, codec)
		b.Damaged = err != nil || uint32(b.Header.CRC) != checksum(data[:size])
		for len(records) > 0 && !b.Damaged {
			var r kmsg.Record
			length, n := binary.Varint(records)
			if b.Damaged = n <= 0 || length < 0 || int64(n)+length > int64(len(records)) || r.ReadFrom(records) != nil; !b.Damaged {
				b.Records, records = append(b.Records, r), records[int64(n)+length:]
			}
		}
		b.Header.CRC, b.Header.Length, b.Header.Records = 0, 0, nil
		batches, data = append(batches, b), data[size:]
	}
	return batches
}
