package logstore

import (
	"errors"
	"slices"
	"sort"

	"highwater/internal/kafka"
)

// Aborted is a transaction whose records a read_committed consumer must skip.
type Aborted struct {
	ProducerID int64
	// First may lie below the log's start. Last is the offset of the marker.
	First, Last kafka.Offset
}

type abort struct {
	Aborted
	// stable is where the first transaction that outlasted this one began, or
	// else the offset after the marker. No later abort has a record below it.
	stable kafka.Offset
}

// abortList is in the order of the markers. Views share it, so an element is
// never overwritten.
type abortList []abort

// markedIn returns the aborts whose markers lie within a span.
func (a abortList) markedIn(within span) abortList {
	below := func(offset kafka.Offset) int {
		return sort.Search(len(a), func(i int) bool { return a[i].Last >= offset })
	}
	return slices.Clip(a[below(within.start):below(max(within.start, within.limit))])
}

// overlapping returns the transactions that reach into a span.
func (a abortList) overlapping(within span) []Aborted {
	a = a.markedIn(span{within.start, endOfTime})
	found := 0
	for i := range a {
		if a[i].First < within.limit {
			found++
		}
		if a[i].stable >= within.limit {
			break
		}
	}
	if found == 0 {
		return nil
	}
	list := make([]Aborted, 0, found)
	for i := 0; len(list) < found; i++ {
		if a[i].First < within.limit {
			list = append(list, a[i].Aborted)
		}
	}
	return list
}

// without returns a copy that lacks the given markers, which ascend.
func (a abortList) without(markers []kafka.Offset) abortList {
	return slices.DeleteFunc(slices.Clone(a), func(e abort) bool {
		_, found := slices.BinarySearch(markers, e.Last)
		return found
	})
}

// AbortedBetween returns the aborted transactions that overlap the offsets from
// from up to, but without, to, in the order of their markers. Below the last
// stable offset no other can join them. It does no I/O.
func (l *Log) AbortedBetween(from, to kafka.Offset) ([]Aborted, error) {
	v, err := l.view()
	if err != nil {
		return nil, err
	}
	return v.aborts.overlapping(span{from, to}), nil
}

// abortedIn returns the transactions that overlap some stable bytes of segment i.
func (v view) abortedIn(i int, from Point, length int) ([]Aborted, error) {
	if len(v.aborts) == 0 || v.aborts[len(v.aborts)-1].Last < from.Offset {
		return nil, nil
	}
	s, end, limit := v.segments[i], from.Position+Position(length), v.LastStable.Offset
	switch {
	case s.base == v.LastStable.SegmentBase && end == v.LastStable.Position:
	case i+1 < len(v.segments) && end == s.size():
		limit = v.segments[i+1].base
	default:
		reached, err := s.offsetReached(from.Position, end)
		if err == nil {
			limit = reached
		} else if !isDamage(err) { // A longer list does no harm.
			return nil, err
		}
	}
	return v.aborts.overlapping(span{from.Offset, limit}), nil
}

// offsetReached returns the offset after the last batch that starts below end.
// A batch starts at from, which is below end.
func (s *segment) offsetReached(from, end Position) (kafka.Offset, error) {
	cuts := s.cuts.Load()
	_, e, err := s.offsets.search(func(e entry) bool { return e.position < end })
	if err != nil && !errors.Is(err, errBadIndex) {
		return 0, err
	}
	sc := s.scan(max(from, e.position))
	if e.position > from && (!sc.next() || sc.header.LastOffset() != e.offset) {
		sc.close()
		if sc.err != nil && !isDamage(sc.err) {
			return 0, sc.err
		}
		s.distrustIndexes(cuts)
		sc = s.scan(from)
	}
	defer sc.close()
	for more := true; more && sc.nextPosition < end; {
		more = sc.next()
	}
	return sc.nextOffset, sc.err
}
