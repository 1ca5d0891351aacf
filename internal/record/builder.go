package record

import (
	"encoding/binary"
	"fmt"
	"math"

	"highwater/internal/kafka"
)

// Producer identifies a batch of an idempotent producer.
type Producer struct {
	ID       int64
	Epoch    int16
	Sequence int32 // of the batch's first offset
}

// Builder builds one batch. The zero value builds what a plain producer sends.
// Set the fields before adding records.
type Builder struct {
	Codec         Codec
	BaseOffset    kafka.Offset
	LeaderEpoch   kafka.LeaderEpoch
	Producer      *Producer // nil for none
	Transactional bool
	Control       bool

	records       []byte
	scratch       []byte
	count         int32
	span          int32 // the offsets covered, gaps included
	baseTimestamp int64
	maxTimestamp  int64
}

// Append adds a record without headers, at the next offset.
func (b *Builder) Append(timestamp int64, key, value []byte) {
	b.Add(Record{Offset: b.BaseOffset + kafka.Offset(b.span), Timestamp: timestamp, Key: key, Value: value})
}

// Add adds a copy of r at r.Offset, which may leave a gap.
func (b *Builder) Add(r Record) {
	b.ExtendTo(r.Offset)
	if b.count++; b.count == 1 {
		b.baseTimestamp, b.maxTimestamp = r.Timestamp, r.Timestamp
	}
	b.maxTimestamp = max(b.maxTimestamp, r.Timestamp)
	if r.Headers == nil {
		r.Headers = []byte{0}
	}

	b.scratch = r.appendBody(b.scratch[:0], b.BaseOffset, b.baseTimestamp)
	b.records = appendField(b.records, b.scratch)
}

// appendBody encodes all of r but its length.
func (r Record) appendBody(dst []byte, baseOffset kafka.Offset, baseTimestamp int64) []byte {
	dst = append(dst, 0) // The record's attributes.
	dst = binary.AppendVarint(dst, r.Timestamp-baseTimestamp)
	dst = binary.AppendVarint(dst, int64(r.Offset-baseOffset))
	return append(appendField(appendField(dst, r.Key), r.Value), r.Headers...)
}

// ExtendTo makes the batch cover offsets up to last, with no record there, as
// a compacted batch does. Offsets must ascend.
func (b *Builder) ExtendTo(last kafka.Offset) {
	span := last - b.BaseOffset + 1
	if span <= kafka.Offset(b.span) || span > math.MaxInt32 {
		panic(fmt.Sprintf("record: offset %d cannot follow %d offsets from %d", last, b.span, b.BaseOffset))
	}
	b.span = int32(span)
}

// Build returns the batch, in memory of its own.
func (b *Builder) Build() Batch {
	batch := append(make(Batch, HeaderSize, HeaderSize+len(b.records)), b.records...)
	b.writeHeader(batch)
	batch.seal()
	if b.Codec == None {
		return batch
	}
	batch, err := batch.recompress(b.Codec, defaultLevel, math.MaxInt32, decoding{reach: stored})
	if err != nil {
		panic(fmt.Sprintf("record: compressing in memory: %v", err))
	}
	return batch
}

func (b *Builder) writeHeader(batch Batch) {
	var attributes int16
	if b.Transactional {
		attributes |= transactionalFlag
	}
	if b.Control {
		attributes |= controlFlag
	}
	producer := Producer{ID: NoProducerID, Epoch: -1, Sequence: -1}
	if b.Producer != nil {
		producer = *b.Producer
	}
	if b.count == 0 {
		b.baseTimestamp, b.maxTimestamp = kafka.NoTimestamp, kafka.NoTimestamp
	}

	batch.Stamp(b.BaseOffset, b.LeaderEpoch)
	batch[magicAt] = Magic
	batch.setInt16(attributesAt, attributes)
	batch.setInt32(lastOffsetDeltaAt, b.span-1)
	batch.setInt64(baseTimestampAt, b.baseTimestamp)
	batch.setInt64(maxTimestampAt, b.maxTimestamp)
	batch.setInt64(producerIDAt, producer.ID)
	batch.setInt16(producerEpochAt, producer.Epoch)
	batch.setInt32(baseSequenceAt, producer.Sequence)
	batch.setInt32(countAt, b.count)
}

func appendField(dst, field []byte) []byte {
	if field == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(field))), field...)
}
