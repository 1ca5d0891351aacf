package logstore

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// ReadRequest asks for the batches from the one that holds or follows Offset.
type ReadRequest struct {
	Offset    kafka.Offset
	Isolation Isolation
	MaxBytes  int
	// AtLeastOne returns the first batch even if it exceeds MaxBytes. Without
	// it, such a read is empty.
	AtLeastOne bool
}

// ReadResult is the answer to a ReadRequest.
type ReadResult struct {
	// Records lie in one segment and below the isolation's limit. They may end
	// in a partial batch. The caller releases them.
	Records Region
	// Aborted lists, for ToLastStable, the aborted transactions that overlap
	// Records, in the order of their markers.
	Aborted []Aborted
	// From locates the request's offset.
	From Point
	// Bounds are of the same moment as Records, and come with
	// OFFSET_OUT_OF_RANGE too.
	Bounds Bounds
}

// Read finds records without reading them. An offset between the isolation's
// limit and the log's end gives an empty result, not an error. One that is
// lost to damage gives a DamageError, and no result reaches into such offsets.
func (l *Log) Read(req ReadRequest) (ReadResult, error) {
	var result ReadResult
	err := l.reading(func(v view) (err error) {
		result.Records.Release() // Those of an overtaken attempt.
		result, err = l.read(v, req)
		return err
	})
	if err != nil {
		result.Records.Release()
		return ReadResult{Bounds: result.Bounds}, err
	}
	if result.Records.Len() > 0 {
		l.noteRead(result.Records)
	}
	return result, nil
}

func (l *Log) read(v view, req ReadRequest) (ReadResult, error) {
	result := ReadResult{Bounds: v.Bounds}
	if req.Offset < v.Start || req.Offset > v.End.Offset {
		return result, kafka.Errorf(kerr.OffsetOutOfRange,
			"offset %d is outside the log, which spans %d to %d", req.Offset, v.Start, v.End.Offset)
	}
	if err := lostAmong(v.segments, req.Offset, req.Offset); err != nil {
		return result, err
	}
	from, firstSize, err := l.locate(v, req.Offset)
	result.From = from
	limit := v.Limit(req.Isolation)
	i := segmentFor(v.segments, req.Offset)
	for err == nil && firstSize == 0 && v.segments[i].base < limit.SegmentBase {
		i++ // The offset lies in a gap that reaches the end of its segment.
		from, firstSize, err = l.locate(v, v.segments[i].base)
	}
	if err == nil && firstSize == record.HeaderSize && req.Isolation != ToEnd {
		from, firstSize, err = pastEmptyBatches(v.segments[i:], from, limit.Offset)
		i = segmentFor(v.segments, from.SegmentBase)
	}
	if err == nil && from.Offset > req.Offset {
		err = lostAmong(v.segments, req.Offset, from.Offset)
	}
	if err != nil || from.Offset >= limit.Offset || firstSize > req.MaxBytes && !req.AtLeastOne {
		return result, err
	}

	s := v.segments[i]
	end := s.size()
	if s.base == limit.SegmentBase {
		end = limit.Position
	}
	end = s.soundUntil(from.Position, end)
	if length := min(int(end-from.Position), max(req.MaxBytes, firstSize)); length > 0 {
		if req.Isolation == ToLastStable {
			if result.Aborted, err = v.abortedIn(i, from, length); err != nil {
				return result, err
			}
		}
		result.Records, err = s.region(from.Position, length)
	}
	return result, err
}

// pastEmptyBatches moves on from an empty batch to the next one with records,
// if there is one below limit. Some consumers never get past a reply that holds
// only what compaction has emptied.
func pastEmptyBatches(segments []*segment, from Point, limit kafka.Offset) (p Point, batchSize int, err error) {
	at := from.Position
	for _, s := range segments {
		sc := s.scan(at)
		var found batchInfo
		for !found.exists() && sc.nextWithin(span{from.Offset, limit}) {
			if sc.header.Count() > 0 {
				found = sc.info()
			}
		}
		sc.close()
		if found.exists() || sc.err != nil {
			return Point{Offset: found.first, SegmentBase: s.base, Position: found.position}, found.size, sc.err
		}
		at = 0
	}
	return from, record.HeaderSize, nil
}
