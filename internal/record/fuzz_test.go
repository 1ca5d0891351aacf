package record_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
)

// FuzzBatch mends each input's length and checksum, so that it reaches the
// codecs and the records.
func FuzzBatch(f *testing.F) {
	for i, codec := range codecs {
		var ours record.Builder
		ours.Codec = codec
		ours.Add(record.Record{Timestamp: now, Key: []byte("k"), Headers: recordtest.Header("h", nil)})
		f.Add([]byte(ours.Build()), uint8(i))
		f.Add(withRecords(codec, numbered(3)...), uint8(len(codecs)))
	}
	f.Add([]byte(record.Marker{ProducerID: 1}.Batch(now)), uint8(0))
	topics := []record.Rules{rules(), rules("cleanup.policy", "compact")}
	for _, codec := range codecs {
		topics = append(topics, rules("compression.type", codec.String()))
	}

	f.Fuzz(func(t *testing.T, data []byte, topic uint8) {
		data = bytes.Clone(data)
		if len(data) >= record.HeaderSize {
			binary.BigEndian.PutUint32(data[8:], uint32(len(data)-12))
			binary.BigEndian.PutUint32(data[17:], crc32.Checksum(data[21:], crc32.MakeTable(crc32.Castagnoli)))
		}
		if stored, _, err := record.Next(data); err == nil && stored.IsControl() {
			stored.Marker() // A follower reads what no producer may send.
		}
		batch, err := record.Accept(data, topics[int(topic)%len(topics)])
		if err != nil {
			if kafka.ErrorCode(err) == kerr.UnknownServerError.Code {
				t.Fatalf("the refusal has no code: %v", err)
			}
			return
		}
		var read kafka.Offset
		err = batch.Each(func(r record.Record) bool {
			read++
			return r.Offset == read-1 && r.Timestamp <= batch.MaxTimestamp()
		})
		if err != nil || batch.CheckCRC() != nil || read != kafka.Offset(batch.Count()) {
			t.Fatalf("an accepted batch gave %d of its %d records: %v", read, batch.Count(), err)
		}
	})
}
