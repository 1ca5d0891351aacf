package logstore

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

// view is the log at one moment. Appends leave it true; anything else that
// changes the log's bytes or segments changes the generation first.
type view struct {
	Bounds
	segments   []*segment
	aborts     abortList
	generation uint64
}

func (l *Log) view() (view, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return view{Bounds: l.bounds, segments: l.segments, aborts: l.transactions.aborts, generation: l.generation}, l.err
}

// reading runs read until it has seen a view that stayed true. An I/O error
// fails the log; damage, or a lack of file descriptors, fails only the reads
// that meet it.
func (l *Log) reading(read func(view) error) error {
	v, err := l.view()
	for err == nil {
		readErr, generation := read(v), v.generation
		if v, err = l.view(); err != nil || v.generation != generation {
			continue
		}
		doubtIfDamage(readErr)
		if _, answerable := errors.AsType[*kerr.Error](readErr); answerable {
			return readErr
		}
		if OutOfDescriptors(readErr) {
			return l.storageError(readErr)
		}
		return l.failOn(readErr)
	}
	return err
}

// locate returns the point of an offset within the view, and the size of the
// batch there, or 0 at a segment's end.
func (l *Log) locate(v view, offset kafka.Offset) (p Point, batchSize int, err error) {
	if offset == v.End.Offset {
		return v.End, 0, nil
	}
	l.mu.Lock()
	p, batchSize, ok := l.recent.find(offset)
	l.mu.Unlock()
	if ok {
		return p, batchSize, nil
	}
	s := v.segments[segmentFor(v.segments, offset)]
	found, err := s.seek(offset)
	return Point{Offset: offset, SegmentBase: s.base, Position: found.position}, found.at.size, err
}

// around returns the batches on either side of an offset, in whichever
// segments they are.
func around(segments []*segment, offset kafka.Offset) (before, at batchInfo, err error) {
	home := segmentFor(segments, offset)
	found, err := segments[home].seek(offset)
	before, at = found.before, found.at
	for i := home - 1; i >= 0 && !before.exists() && err == nil; i-- {
		found, err = segments[i].seek(offset)
		before = found.before
	}
	for i := home + 1; i < len(segments) && !at.exists() && err == nil; i++ {
		found, err = segments[i].seek(offset)
		at = found.at
	}
	return before, at, err
}

// replay visits the header of each batch within a span.
func replay(segments []*segment, within span, visit func(*scanner)) error {
	for _, s := range segments[segmentFor(segments, within.start):] {
		if max(s.base, within.start) >= within.limit {
			break
		}
		found, err := s.seek(within.start)
		if err != nil {
			return err
		}
		sc := s.scan(found.position)
		for sc.nextOffset < within.limit && sc.nextWithin(within) {
			visit(&sc)
		}
		sc.close()
		if sc.err != nil {
			return sc.err
		}
	}
	return nil
}
