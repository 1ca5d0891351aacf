package record_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

// The codecs' libraries can start goroutines, and must be told not to.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const now = 1_700_000_000_000

var codecs = []record.Codec{record.None, record.Gzip, record.Snappy, record.LZ4, record.Zstd}

// rules returns the defaults with some settings, given as name and value, changed.
func rules(settings ...string) record.Rules {
	layer := map[string]string{}
	for pair := range slices.Chunk(settings, 2) {
		layer[pair[0]] = pair[1]
	}
	return record.Rules{Topic: topicconfig.Resolve(layer), Now: now, AllowZstd: true, ZstdPool: new(record.ZstdPool)}
}

// The foreign helpers encode with franz-go, and use nothing of ours.

func foreignRecords(records ...kmsg.Record) (encoded []byte) {
	for _, r := range records {
		r.Length = int32(len(r.AppendTo(nil)) - 1)
		encoded = r.AppendTo(encoded)
	}
	return encoded
}

func foreignCompress(codec record.Codec, plain []byte) []byte {
	if codec == record.None {
		return plain
	}
	compressor, err := kgo.DefaultCompressor([]kgo.CompressionCodec{
		kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	}[codec-1])
	if err != nil {
		panic(err)
	}
	compressed, _ := compressor.Compress(new(bytes.Buffer), plain)
	return compressed
}

// foreignBatch encodes a valid batch of three records, changed by edit, with a
// true length and CRC.
func foreignBatch(edit func(*kmsg.RecordBatch)) []byte {
	b := kmsg.RecordBatch{
		Magic: 2, LastOffsetDelta: 2, NumRecords: 3, FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, Records: foreignRecords(numbered(3)...),
	}
	if edit != nil {
		edit(&b)
	}
	b.Length = int32(49 + len(b.Records))
	data := b.AppendTo(nil)
	binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
	return data
}

func withPayload(codec record.Codec, count int, payload []byte) []byte {
	return foreignBatch(func(b *kmsg.RecordBatch) {
		b.Attributes, b.NumRecords, b.LastOffsetDelta, b.Records = int16(codec), int32(count), int32(count-1), payload
	})
}

func withRecords(codec record.Codec, records ...kmsg.Record) []byte {
	return withPayload(codec, len(records), foreignCompress(codec, foreignRecords(records...)))
}

func numbered(count int) []kmsg.Record {
	records := make([]kmsg.Record, count)
	for i := range records {
		records[i] = kmsg.Record{OffsetDelta: int32(i), Value: fmt.Appendf(nil, "%0100d", i)}
	}
	return records
}

var foreignDecompressor = kgo.DefaultDecompressor()

// foreignRead returns what a franz-go consumer makes of a batch.
func foreignRead(t *testing.T, batch []byte) []*kgo.Record {
	t.Helper()
	got, _ := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{},
		&kmsg.FetchResponseTopicPartition{RecordBatches: batch}, foreignDecompressor, nil)
	if got.Err != nil {
		t.Fatal(got.Err)
	}
	return got.Records
}

func accept(t *testing.T, data []byte, rules record.Rules) record.Batch {
	t.Helper()
	batch, err := record.Accept(data, rules)
	if err == nil {
		err = batch.CheckCRC()
	}
	if err != nil {
		t.Fatal(err)
	}
	return batch
}
