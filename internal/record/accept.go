package record

import (
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/topicconfig"
)

// Rules are what a produced batch is held to.
type Rules struct {
	Topic     *topicconfig.Config
	Now       int64 // the broker's clock, in Unix milliseconds
	AllowZstd bool  // the request's version is one that knows zstd

	// ZstdPool may be nil, and then each zstd batch pays for a new decoder.
	ZstdPool *ZstdPool
	// Unsequenced admits a batch that a coordinator writes for a producer, with no sequence.
	Unsequenced bool
}

// MaxRejectedRecords is the most records that one RejectedError names.
const MaxRejectedRecords = 100

// ErrNotOneBatch is the cause of an INVALID_RECORD that the request alone shows.
var ErrNotOneBatch = errors.New("a request must hold one whole batch per partition")

// RejectedError names the records for which a whole batch was refused.
type RejectedError struct {
	Records []RejectedRecord // never empty
}

// RejectedRecord is a record's place in its batch, and what is wrong with it.
type RejectedRecord = struct {
	Index   int32
	Message string
}

func (e *RejectedError) Error() string {
	return fmt.Sprintf("record %d of the batch: %s", e.Records[0].Index, e.Records[0].Message)
}

// Accept checks one partition's bytes of a Produce request, and returns the
// batch to append. That is data itself, its header corrected in place, unless
// the topic asks for another codec. An error carries the code for the client.
func Accept(data []byte, rules Rules) (Batch, error) {
	b, rest, err := splitProduced(data)
	if err != nil {
		return nil, err
	}
	if err := rules.checkSize(b); err != nil {
		return nil, err
	}
	if err := b.CheckCRC(); err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, invalid("%w, but %d bytes follow the first", ErrNotOneBatch, len(rest))
	}
	if err := rules.checkHeader(b); err != nil {
		return nil, err
	}
	codec, forced := CodecNamed(rules.Topic.Compression)
	if !forced {
		codec = b.Codec()
	}
	if b.Codec() == None && codec == None {
		return rules.acceptRecords(b, codec, produced)
	}
	accepted, err := rules.acceptIn(quickLane, b, codec, quick)
	if errors.Is(err, errNotQuick) {
		return rules.acceptIn(slowLane, b, codec, produced)
	}
	return accepted, err
}

func (r *Rules) acceptIn(l lane, b Batch, codec Codec, within reach) (Batch, error) {
	l.enter()
	defer l.leave()
	return r.acceptRecords(b, codec, within)
}

// acceptRecords checks b's records, and returns them in that codec.
func (r *Rules) acceptRecords(b Batch, codec Codec, within reach) (Batch, error) {
	how := decoding{within, r.ZstdPool}
	maxTimestamp, err := r.checkRecords(b, how)
	if err != nil {
		return nil, err
	}
	r.correctHeader(b, maxTimestamp)
	if codec == b.Codec() {
		return b, nil
	}
	if b, err = b.recompress(codec, levelFor(codec, r.Topic), r.Topic.MaxMessageBytes, how); err == nil {
		err = r.checkSize(b)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// splitProduced is Next with the errors that Kafka gives a producer. The older
// formats keep their length and version in the same places.
func splitProduced(data []byte) (b Batch, rest []byte, err error) {
	b = data
	switch {
	case len(b) <= magicAt:
		return nil, nil, invalid("%w, but %d bytes hold none", ErrNotOneBatch, len(b))
	case b.Magic() < 0 || b.Magic() > Magic:
		return nil, nil, corrupt("the batch has unknown format version %d", b.Magic())
	case b.Magic() < Magic && b.Size() > magicAt:
		return nil, nil, invalid("%w, in format version %d and not %d", ErrNotOneBatch, Magic, b.Magic())
	case b.Size() < HeaderSize:
		return nil, nil, corrupt("the batch claims %d bytes, fewer than its header", b.Size())
	case b.Size() > len(b):
		return nil, nil, invalid("%w, but only %d of its %d bytes were sent", ErrNotOneBatch, len(b), b.Size())
	}
	return b[:b.Size()], data[b.Size():], nil
}

func (r *Rules) checkSize(b Batch) error {
	switch {
	case len(b) > r.Topic.MaxMessageBytes:
		return kafka.Errorf(kerr.MessageTooLarge, "the batch has %d bytes, and max.message.bytes is %d", len(b), r.Topic.MaxMessageBytes)
	case int64(len(b)) > r.Topic.SegmentBytes:
		return kafka.Errorf(kerr.RecordListTooLarge, "the batch has %d bytes, and segment.bytes is %d", len(b), r.Topic.SegmentBytes)
	}
	return nil
}

func (r *Rules) checkHeader(b Batch) error {
	switch {
	case b.Codec() > Zstd:
		return kafka.Errorf(kerr.UnsupportedCompressionType, "the batch has unknown codec %d", b.Codec())
	case b.Codec() == Zstd && !r.AllowZstd:
		return kafka.Errorf(kerr.UnsupportedCompressionType, "zstd needs Produce version 7 or later")
	case b.BaseOffset() != 0:
		return invalid("a produced batch must start at offset 0, not %d", b.BaseOffset())
	case b.Count() <= 0 || b.Count()-1 != b.lastOffsetDelta():
		return invalid("the batch claims %d records at offsets 0 to %d", b.Count(), b.LastOffset())
	case b.IsControl():
		return invalid("only the broker may write a control batch")
	case b.ProducerID() > NoProducerID && b.BaseSequence() < 0 && !r.Unsequenced:
		return invalid("the batch of producer %d has negative sequence %d", b.ProducerID(), b.BaseSequence())
	case b.ProducerID() <= NoProducerID && b.IsTransactional():
		return invalid("a transactional batch needs a producer id")
	case b.IsLogAppendTime() && r.Topic.LogAppendTime:
		return kafka.Errorf(kerr.InvalidTimestamp, "only the broker may mark a batch as LogAppendTime")
	}
	return nil
}

// checkRecords parses every record, and returns the greatest timestamp.
func (r *Rules) checkRecords(b Batch, how decoding) (maxTimestamp int64, err error) {
	s, err := b.scan(false, how)
	if err != nil {
		return 0, err
	}
	defer s.close()

	maxTimestamp = kafka.NoTimestamp
	code := kerr.InvalidRecord
	var rejected []RejectedRecord
	allowed := r.allowedTimestamps()
	longest := math.MaxInt
	if b.Codec() != None {
		longest = r.Topic.MaxDecompressedBytes
	}
	for len(rejected) < MaxRejectedRecords {
		if len(s.window) <= longest { // So no record in it is too long.
			maxTimestamp = max(maxTimestamp, s.passSimple(int(b.Count()-s.left), allowed, r.Topic.Compact))
		}
		index := b.Count() - s.left
		if !s.next() {
			break
		}
		offset, timestamp := s.record.Offset, s.record.Timestamp
		maxTimestamp = max(maxTimestamp, timestamp)
		switch {
		case s.length > longest:
			return 0, invalid("record %d of the batch expands to %d bytes, and max.decompressed.message.bytes is %d", index, s.length, longest)
		case r.Topic.Compact && !s.hasKey:
			rejected = append(rejected, RejectedRecord{Index: index, Message: "a compacted topic takes no record without a key"})
		case !allowed.has(timestamp) && timestamp != kafka.NoTimestamp:
			code = kerr.InvalidTimestamp
			rejected = append(rejected, RejectedRecord{Index: index, Message: fmt.Sprintf(
				"timestamp %d is more than %d ms before or %d ms after the broker's time, %d",
				timestamp, r.Topic.TimestampBeforeMax, r.Topic.TimestampAfterMax, r.Now)})
		case offset != kafka.Offset(index):
			rejected = append(rejected, RejectedRecord{Index: index, Message: fmt.Sprintf("its offset is %d, not %d", offset, index)})
		}
	}
	if s.err == nil && rejected != nil {
		return 0, kafka.Errorf(code, "%w", &RejectedError{Records: rejected})
	}
	return maxTimestamp, s.err
}

// timeRange is the timestamps from earliest to latest, both included.
type timeRange struct{ earliest, latest int64 }

func (r timeRange) has(timestamp int64) bool { return r.earliest <= timestamp && timestamp <= r.latest }

func (r *Rules) allowedTimestamps() timeRange {
	allowed := timeRange{math.MinInt64, math.MaxInt64}
	if r.Topic.LogAppendTime {
		return allowed
	}
	// A limit that overflows is no limit.
	if earliest := r.Now - r.Topic.TimestampBeforeMax; earliest <= r.Now {
		allowed.earliest = earliest
	}
	if latest := r.Now + r.Topic.TimestampAfterMax; latest >= r.Now {
		allowed.latest = latest
	}
	return allowed
}

// correctHeader sets what is the broker's to say. Indexes trust the greatest
// timestamp, which some clients leave at -1, and compaction trusts the delete
// horizon, which no client may set.
func (r *Rules) correctHeader(b Batch, maxTimestamp int64) {
	attributes := b.attributes() & (codecMask | transactionalFlag)
	if r.Topic.LogAppendTime {
		attributes, maxTimestamp = attributes|logAppendTimeFlag, r.Now
	}
	if attributes != b.attributes() || maxTimestamp != b.MaxTimestamp() {
		b.setInt16(attributesAt, attributes)
		b.setInt64(maxTimestampAt, maxTimestamp)
		b.seal()
	}
}
