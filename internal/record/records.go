package record

import (
	"errors"

	"highwater/internal/kafka"
)

// Record is one record of a batch.
type Record struct {
	Offset     kafka.Offset
	Timestamp  int64
	Key, Value []byte // nil is null, which differs from empty
	Headers    []byte // as encoded, their count first
}

// Each calls fn for each record in turn, until it returns false. A record's
// bytes are valid only during the call. Malformed records give INVALID_RECORD.
func (b Batch) Each(fn func(Record) bool) error { return b.each(true, fn) }

// EachTimestamp is Each without keys, values and headers. It never holds a
// whole decompressed record, however large. fn must not block.
func (b Batch) EachTimestamp(fn func(offset kafka.Offset, timestamp int64) bool) error {
	if len(b) >= HeaderSize && b.Codec() != None {
		searchLane.enter()
		defer searchLane.leave()
	}
	return b.each(false, func(r Record) bool { return fn(r.Offset, r.Timestamp) })
}

func (b Batch) each(withBytes bool, fn func(Record) bool) error {
	s, err := b.scan(withBytes, decoding{reach: stored})
	if err != nil {
		return err
	}
	defer s.close()
	for s.next() {
		if b.IsLogAppendTime() {
			s.record.Timestamp = b.MaxTimestamp()
		}
		if !fn(s.record) {
			break
		}
	}
	return s.err
}

var (
	errFieldLength  = errors.New("a field's length does not fit its record")
	errRecordLength = errors.New("a record's length is not that of its fields")
	errSurplus      = errors.New("bytes follow the last record")
)

// scanner parses records. Each is a varint length and then:
//
//	attributes       one byte, unused
//	timestamp delta  varint
//	offset delta     varint
//	key, value       each a varint length (-1 for null) and that many bytes
//	headers          a varint count, then that many keys and values as above
type scanner struct {
	cursor
	record Record
	hasKey bool // known even without withBytes
	length int  // likewise

	withBytes     bool
	left          int32
	baseOffset    kafka.Offset
	baseTimestamp int64
}

// scan starts on b's records. Without withBytes, only offsets and timestamps
// are filled in, though all is checked.
func (b Batch) scan(withBytes bool, how decoding) (scanner, error) {
	if err := b.checkWhole(); err != nil {
		return scanner{}, err
	}
	c, err := openCursor(b.Codec(), b[HeaderSize:], how)
	return scanner{cursor: c, withBytes: withBytes, left: b.Count(), baseOffset: b.BaseOffset(), baseTimestamp: b.BaseTimestamp()}, err
}

// next moves to the next record. Once it returns false, err says whether the
// batch ended as it should.
func (s *scanner) next() bool {
	if s.left <= 0 {
		if s.fill(1) {
			s.fail(errSurplus)
		}
		return false
	}
	s.left--
	return s.parse()
}

func (s *scanner) parse() bool {
	length := s.varint32()
	if s.withBytes && !s.fill(length) {
		s.fail(errTruncated)
	}
	end := s.position() + length
	s.skip(1)
	s.record.Timestamp = s.baseTimestamp + s.varint()
	s.record.Offset = s.baseOffset + kafka.Offset(s.varint32())
	keyLength, keyEnd := s.skipField(-1, end), s.at
	valueLength, valueEnd := s.skipField(-1, end), s.at
	s.skipHeaders(end)
	if s.position() != end {
		s.fail(errRecordLength)
	}
	if s.err != nil {
		return false
	}
	s.hasKey, s.length = keyLength >= 0, length
	if s.withBytes { // The record was in the window whole, so the window has not moved.
		s.record.Key = s.slice(keyEnd, keyLength)
		s.record.Value = s.slice(valueEnd, valueLength)
		s.record.Headers = s.slice(s.at, s.at-valueEnd)
	}
	return true
}

func (s *scanner) skipHeaders(recordEnd int) {
	count := s.varint32()
	if count < 0 {
		s.fail(errFieldLength)
	}
	for ; count > 0 && s.err == nil; count-- {
		s.skipField(0, recordEnd) // A header's key cannot be null.
		s.skipField(-1, recordEnd)
	}
}

// skipField passes a length and that many bytes, and returns the length.
func (s *scanner) skipField(least, recordEnd int) int {
	length := s.varint32()
	if length < least || s.position()+length > recordEnd {
		s.fail(errFieldLength)
	} else if length > 0 {
		s.skip(length)
	}
	return length
}

func (s *scanner) slice(end, length int) []byte {
	if length < 0 {
		return nil
	}
	return s.window[end-length : end : end]
}
