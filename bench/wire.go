package main

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	topic = "bench"

	// In these versions the records end the frame, where the bare loop finds
	// them without parsing.
	produceVersion = 8
	fetchVersion   = 11

	batchBytes      = 16 << 10
	recordsPerBatch = 16

	// Places in a frame, after its size.
	sizeBytes            = 4
	requestCorrelationAt = 4
	replyHeaderBytes     = 4

	// Places in a batch.
	lengthAt = 8
	epochAt  = 12
	magicAt  = 16 // servers change nothing from here on
	crcAt    = 17
	summedAt = 21
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// newBatch returns an uncompressed batch of exactly batchBytes.
func newBatch() []byte { return newBatchOf(batchBytes, recordsPerBatch) }

// newBatchOf returns an uncompressed batch of noise. Its size is exact for
// records of some hundred bytes to a few KiB.
func newBatchOf(size, records int) []byte {
	const headerBytes = 61
	const longerLengths = 2 // the record's and the value's each take a byte more than an empty record's
	noise := rand.NewChaCha8([32]byte{})
	var encoded []byte
	for i := range records {
		share := (size - headerBytes - len(encoded)) / (records - i)
		overhead := longerLengths + len(appendRecord(nil, i, nil))
		value := make([]byte, share-overhead)
		_, _ = noise.Read(value)
		encoded = appendRecord(encoded, i, value)
	}
	return sealBatch(encoded, records, 0)
}

// batchOfOne returns a batch whose only record has a value of that size.
func batchOfOne(valueBytes int) []byte {
	value := make([]byte, valueBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(value)
	return sealBatch(appendRecord(nil, 0, value), 1, 0)
}

// appendRecord encodes the record at index in its batch.
func appendRecord(encoded []byte, index int, value []byte) []byte {
	r := kmsg.Record{OffsetDelta: int32(index), Value: value}
	r.Length = int32(len(r.AppendTo(nil)) - 1) // without the length itself, which is one byte while it is zero
	return r.AppendTo(encoded)
}

// sealBatch puts a header before records that are encoded, and compressed with codec.
func sealBatch(records []byte, count int, codec int16) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Magic: 2, Attributes: codec, FirstTimestamp: now, MaxTimestamp: now,
		NumRecords: int32(count), LastOffsetDelta: int32(count - 1),
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1, Records: records,
	}
	encoded := batch.AppendTo(nil)
	binary.BigEndian.PutUint32(encoded[lengthAt:], uint32(len(encoded)-epochAt))
	binary.BigEndian.PutUint32(encoded[crcAt:], crc32.Checksum(encoded[summedAt:], castagnoli))
	return encoded
}

// readFrame returns the next frame without its size, reusing buffer.
func readFrame(from io.Reader, buffer []byte) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], sizeBytes)[:sizeBytes]
	if _, err := io.ReadFull(from, buffer); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(buffer))
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := io.ReadFull(from, buffer)
	return buffer, err
}
