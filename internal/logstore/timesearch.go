package logstore

import "highwater/internal/kafka"

// TimedOffset identifies a record found by its timestamp.
type TimedOffset struct {
	Offset    kafka.Offset
	Timestamp int64
	Epoch     kafka.LeaderEpoch
}

var noTimedOffset = TimedOffset{Offset: kafka.NoOffset, Timestamp: kafka.NoTimestamp, Epoch: kafka.NoEpoch}

// OffsetForTime returns the first record below limit whose timestamp is at
// least the given one.
func (l *Log) OffsetForTime(timestamp int64, limit kafka.Offset) (TimedOffset, bool, error) {
	return l.searchTime(limit, func(segments []*segment, within span) (TimedOffset, error) {
		return firstAtOrAfter(segments, within, timestamp)
	})
}

// GreatestTimestamp returns the first of the records below limit that have the
// greatest timestamp.
func (l *Log) GreatestTimestamp(limit kafka.Offset) (TimedOffset, bool, error) {
	return l.searchTime(limit, func(segments []*segment, within span) (TimedOffset, error) {
		greatest := kafka.NoTimestamp
		for _, s := range segments {
			timestamp, err := s.greatestTimestamp(within)
			if err != nil {
				return noTimedOffset, err
			}
			greatest = max(greatest, timestamp)
		}
		return firstAtOrAfter(segments, within, greatest)
	})
}

func (l *Log) searchTime(limit kafka.Offset, search func([]*segment, span) (TimedOffset, error)) (TimedOffset, bool, error) {
	var found TimedOffset
	err := l.reading(func(v view) (err error) {
		found = noTimedOffset
		if within := (span{v.Start, min(limit, v.End.Offset)}); within.start < within.limit {
			first, last := segmentFor(v.segments, within.start), segmentFor(v.segments, within.limit-1)
			found, err = search(v.segments[first:last+1], within)
		}
		return err
	})
	if err != nil {
		return noTimedOffset, false, err
	}
	return found, found != noTimedOffset, nil
}

func firstAtOrAfter(segments []*segment, within span, timestamp int64) (TimedOffset, error) {
	timestamp = max(timestamp, 0) // A negative timestamp means "none".
	for _, s := range segments {
		if found, err := s.firstAtOrAfter(within, timestamp); err != nil || found != noTimedOffset {
			return found, err
		}
	}
	return noTimedOffset, nil
}

func (s *segment) firstAtOrAfter(within span, timestamp int64) (TimedOffset, error) {
	found := noTimedOffset
	if newest, err := s.findNewest(); err != nil || newest.timestamp < timestamp {
		return found, err
	}
	from, err := s.seekTime(func(e entry) bool { return e.timestamp <= timestamp })
	if err != nil {
		return found, err
	}
	sc := s.scan(from)
	defer sc.close()
	for found == noTimedOffset && sc.nextWithin(within) {
		if sc.header.MaxTimestamp() < timestamp {
			continue
		}
		sc.eachTimestamp(func(offset kafka.Offset, recorded int64) bool {
			if recorded >= timestamp && within.has(offset) {
				found = TimedOffset{Offset: offset, Timestamp: recorded, Epoch: sc.epoch}
			}
			return found == noTimedOffset
		})
	}
	return found, sc.err
}

func (s *segment) greatestTimestamp(within span) (int64, error) {
	// The indexes describe prefixes of the segment, so they help only if the
	// span includes its start.
	var from Position
	if within.start <= s.base {
		newest, err := s.findNewest()
		if err != nil || newest.offset < within.limit {
			return newest.timestamp, err
		}
		if from, err = s.seekTime(entriesBelow(within.limit)); err != nil {
			return 0, err
		}
	}
	greatest := kafka.NoTimestamp
	sc := s.scan(from)
	defer sc.close()
	for sc.nextWithin(within) {
		if sc.header.Count() > 0 && within.has(sc.header.BaseOffset()) && within.has(sc.header.LastOffset()) {
			greatest = max(greatest, sc.header.MaxTimestamp())
			continue
		}
		sc.eachTimestamp(func(offset kafka.Offset, recorded int64) bool {
			if within.has(offset) {
				greatest = max(greatest, recorded)
			}
			return true
		})
	}
	return greatest, sc.err
}

// nextWithin moves to the next batch that overlaps the span.
func (sc *scanner) nextWithin(within span) bool {
	for sc.next() {
		if sc.header.LastOffset() >= within.start {
			return sc.header.BaseOffset() < within.limit
		}
	}
	return false
}

// eachTimestamp visits the current batch's records, or sets err.
func (sc *scanner) eachTimestamp(visit func(kafka.Offset, int64) bool) {
	if b := sc.whole(); b != nil {
		if err := b.EachTimestamp(visit); err != nil {
			sc.damaged("%v", err)
		}
	}
}
