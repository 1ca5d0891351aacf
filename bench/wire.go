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
	epochAt  = 12
	magicAt  = 16 // servers change nothing from here on
	crcAt    = 17
	summedAt = 21
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// newBatch returns an uncompressed batch of exactly batchBytes.
func newBatch() []byte {
	const headerBytes, recordOverhead = 61, 9
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Length: batchBytes - epochAt, Magic: 2, FirstTimestamp: now, MaxTimestamp: now,
		NumRecords: recordsPerBatch, LastOffsetDelta: recordsPerBatch - 1,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
	}
	noise := rand.NewChaCha8([32]byte{})
	for i := range recordsPerBatch {
		size := (batchBytes - headerBytes - len(batch.Records)) / (recordsPerBatch - i)
		const lengthBytes = 2
		record := kmsg.Record{Length: int32(size - lengthBytes), OffsetDelta: int32(i), Value: make([]byte, size-recordOverhead)}
		_, _ = noise.Read(record.Value)
		batch.Records = record.AppendTo(batch.Records)
	}
	encoded := batch.AppendTo(nil)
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
