// Package record reads, checks and builds Kafka's record batches, format v2.
//
// A batch is used where it lies, and nothing is allocated per record. No bytes
// cause a panic, and checking a compressed batch streams it through a small
// window, whatever it expands to.
package record

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// Where each field of the header starts. All are big-endian.
const (
	baseOffsetAt      = 0  // int64
	lengthAt          = 8  // int32: the bytes after this field
	leaderEpochAt     = 12 // int32
	magicAt           = 16 // int8
	crcAt             = 17 // uint32: CRC-32C of the bytes after this field
	attributesAt      = 21 // int16
	lastOffsetDeltaAt = 23 // int32
	baseTimestampAt   = 27 // int64
	maxTimestampAt    = 35 // int64
	producerIDAt      = 43 // int64
	producerEpochAt   = 51 // int16
	baseSequenceAt    = 53 // int32
	countAt           = 57 // int32

	// HeaderSize is the size of a batch before its records.
	HeaderSize = 61
	// LengthPrefixSize is the part of a batch that its length field leaves out.
	LengthPrefixSize = 12
)

// The bits of the attributes field.
const (
	codecMask         = 0x07
	logAppendTimeFlag = 0x08
	transactionalFlag = 0x10
	controlFlag       = 0x20
	deleteHorizonFlag = 0x40
)

const (
	// Magic is the version of the one batch format that is supported.
	Magic = 2
	// NoProducerID marks a batch from a producer that is not idempotent.
	NoProducerID = -1
)

// ErrPartial says that the data ends inside a batch.
var ErrPartial = errors.New("the data ends inside a record batch")

// Batch is the bytes of one batch. The accessors need only its header.
type Batch []byte

// Next splits off the first batch of data and checks its header. It returns
// ErrPartial if data ends inside the batch, or is empty.
func Next(data []byte) (b Batch, rest []byte, err error) {
	if err := Batch(data).CheckHeader(); err != nil {
		return nil, data, err
	}
	size := Batch(data).Size()
	if size > len(data) {
		return nil, data, ErrPartial
	}
	return Batch(data[:size:size]), data[size:], nil
}

// BaseOffset returns the first offset that the batch covers.
func (b Batch) BaseOffset() kafka.Offset { return kafka.Offset(b.int64(baseOffsetAt)) }

// LastOffset returns the last offset that the batch covers, even if compaction
// has removed that record.
func (b Batch) LastOffset() kafka.Offset { return b.BaseOffset() + kafka.Offset(b.lastOffsetDelta()) }

// Size returns the size of the whole batch, according to its length field.
func (b Batch) Size() int { return LengthPrefixSize + int(b.int32(lengthAt)) }

// Magic returns the batch's format version.
func (b Batch) Magic() int8 { return int8(b[magicAt]) }

// LeaderEpoch returns the epoch in which the batch was appended.
func (b Batch) LeaderEpoch() kafka.LeaderEpoch { return kafka.LeaderEpoch(b.int32(leaderEpochAt)) }

// Codec returns how the records are compressed.
func (b Batch) Codec() Codec { return Codec(b.attributes() & codecMask) }

// IsControl reports whether the batch holds a marker rather than data.
func (b Batch) IsControl() bool { return b.attributes()&controlFlag != 0 }

// IsTransactional reports whether the batch belongs to a transaction.
func (b Batch) IsTransactional() bool { return b.attributes()&transactionalFlag != 0 }

// IsLogAppendTime reports whether MaxTimestamp stands for every record's time.
func (b Batch) IsLogAppendTime() bool { return b.attributes()&logAppendTimeFlag != 0 }

// HasDeleteHorizon reports whether BaseTimestamp is the time after which
// compaction may drop the batch's tombstones and markers.
func (b Batch) HasDeleteHorizon() bool { return b.attributes()&deleteHorizonFlag != 0 }

// BaseTimestamp returns the time from which records' timestamps are counted.
func (b Batch) BaseTimestamp() int64 { return b.int64(baseTimestampAt) }

// MaxTimestamp returns the greatest timestamp among the records.
func (b Batch) MaxTimestamp() int64 { return b.int64(maxTimestampAt) }

// ProducerID returns the idempotent producer's id, or NoProducerID.
func (b Batch) ProducerID() int64 { return b.int64(producerIDAt) }

// ProducerEpoch returns the idempotent producer's epoch, or -1.
func (b Batch) ProducerEpoch() int16 { return b.int16(producerEpochAt) }

// BaseSequence returns the sequence number that goes with BaseOffset, or -1.
func (b Batch) BaseSequence() int32 { return b.int32(baseSequenceAt) }

// LastSequence returns the sequence number that goes with LastOffset, or -1.
// Sequence numbers wrap from the greatest int32 to zero.
func (b Batch) LastSequence() int32 {
	if b.BaseSequence() < 0 {
		return -1
	}
	return (b.BaseSequence() + b.lastOffsetDelta()) & math.MaxInt32
}

// Count returns the number of records.
func (b Batch) Count() int32 { return b.int32(countAt) }

// Stamp gives the batch its place in a log. The CRC covers neither field.
func (b Batch) Stamp(base kafka.Offset, epoch kafka.LeaderEpoch) {
	b.setInt64(baseOffsetAt, int64(base))
	b.setInt32(leaderEpochAt, int32(epoch))
}

// CheckHeader returns CORRUPT_MESSAGE unless the header could be a stored
// batch's, and ErrPartial if b is shorter than a header.
func (b Batch) CheckHeader() error {
	switch {
	case len(b) < HeaderSize:
		return ErrPartial
	case b.Magic() != Magic:
		return corrupt("the batch has format version %d, not %d", b.Magic(), Magic)
	case b.Size() < HeaderSize:
		return corrupt("the batch claims %d bytes, fewer than its header", b.Size())
	case b.BaseOffset() < 0 || b.LastOffset() < b.BaseOffset() || b.LastOffset() == math.MaxInt64:
		return corrupt("the batch claims offsets %d to %d", b.BaseOffset(), b.LastOffset())
	case b.Count() < 0 || b.Count()-1 > b.lastOffsetDelta():
		return corrupt("the batch claims %d records at offsets %d to %d", b.Count(), b.BaseOffset(), b.LastOffset())
	case b.Codec() > Zstd:
		return corrupt("the batch has unknown codec %d", b.Codec())
	}
	return nil
}

// CheckCRC returns CORRUPT_MESSAGE unless b is one whole batch with the right
// checksum.
func (b Batch) CheckCRC() error {
	if err := b.checkWhole(); err != nil {
		return err
	}
	if stored, actual := uint32(b.int32(crcAt)), b.checksum(); stored != actual {
		return corrupt("the batch's checksum is %08x, but its bytes give %08x", stored, actual)
	}
	return nil
}

func (b Batch) checkWhole() error {
	if len(b) < HeaderSize || len(b) != b.Size() {
		return corrupt("%d bytes are not one whole batch", len(b))
	}
	return nil
}

// seal makes the length and the checksum true.
func (b Batch) seal() {
	b.setInt32(lengthAt, int32(len(b)-LengthPrefixSize))
	b.setInt32(crcAt, int32(b.checksum()))
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (b Batch) checksum() uint32       { return crc32.Checksum(b[attributesAt:], castagnoli) }
func (b Batch) attributes() int16      { return b.int16(attributesAt) }
func (b Batch) lastOffsetDelta() int32 { return b.int32(lastOffsetDeltaAt) }

func (b Batch) int16(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) setInt16(at int, v int16) { binary.BigEndian.PutUint16(b[at:], uint16(v)) }
func (b Batch) setInt32(at int, v int32) { binary.BigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) setInt64(at int, v int64) { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

// corrupt is for bytes that were damaged on the way: a client may send again.
func corrupt(format string, args ...any) error {
	return kafka.Errorf(kerr.CorruptMessage, format, args...)
}

// invalid is for bytes that were wrong when written: sending again is no use.
func invalid(format string, args ...any) error {
	return kafka.Errorf(kerr.InvalidRecord, format, args...)
}
