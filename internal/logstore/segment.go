package logstore

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

const (
	// An index entry holds a relative offset and a position in 31 bits each.
	maxRelativeOffset = math.MaxInt32
	maxSegmentSize    = math.MaxInt32

	endOfTime kafka.Offset = math.MaxInt64
)

// segment is a .log file and its indexes. Only the holder of the log's
// writeLock changes its contents.
type segment struct {
	log     *Log
	base    kafka.Offset
	data    file
	offsets index
	times   index

	length  atomic.Int64  // of data; grows before the indexes do
	cuts    atomic.Uint64 // how often bytes that readers could see were given up
	suspect atomic.Bool   // a reader found a wrong index entry

	hasAbortIndex atomic.Bool // only a segment with an abort marker needs one

	holes  atomic.Pointer[[]hole] // changing it needs writeLock
	marked atomic.Bool            // it has a .damaged file

	// Guarded by the log's mu.
	scrubbed  scrubMark
	doubtedAt time.Time
	unsynced  bool

	// What appends need, guarded by the log's writeLock. It is read from the
	// files by the first append, so that opening a log does not pay for it.
	prepared         bool
	firstTimestamp   int64
	preparedAt       time.Time
	jitter           float64 // this segment's share of segment.jitter.ms
	indexedPosition  Position
	indexedTimestamp int64

	mu          sync.Mutex
	newest      entry // the first batch with the greatest timestamp; emptied ones do not count
	newestKnown bool
}

func (l *Log) newSegment(base kafka.Offset) *segment {
	at := func(suffix string) file { return file{env: &l.env, path: l.pathAt(base, suffix)} }
	return &segment{
		log: l, base: base, data: at(logSuffix),
		offsets: index{file: at(offsetIndexSuffix), base: base, entrySize: offsetEntrySize},
		times:   index{file: at(timeIndexSuffix), base: base, entrySize: timeEntrySize},
	}
}

// segmentFor returns the place of the last segment that starts at or before
// offset, or 0 if none does.
func segmentFor(segments []*segment, offset kafka.Offset) int {
	return max(sort.Search(len(segments), func(i int) bool { return segments[i].base > offset })-1, 0)
}

func (s *segment) size() Position { return Position(s.length.Load()) }

func (s *segment) start() Point { return Point{Offset: s.base, SegmentBase: s.base} }

func (s *segment) pointOf(b record.Batch, at Position) Point {
	return Point{Offset: b.BaseOffset(), SegmentBase: s.base, Position: at}
}

func (s *segment) canAddress(b record.Batch) bool {
	return b.LastOffset() >= s.base && b.LastOffset()-s.base <= maxRelativeOffset
}

// endAfter returns the offset that follows last, one of the segment's batches
// or none.
func (s *segment) endAfter(last batchInfo) kafka.Offset {
	if last.exists() {
		return last.last + 1
	}
	return s.base
}

func (s *segment) damage(at Position, format string, args ...any) error {
	return &DamageError{Path: s.data.path, Position: at, Reason: fmt.Sprintf(format, args...), segment: s}
}

func (s *segment) files() [3]*file { return [...]*file{&s.data, &s.offsets.file, &s.times.file} }

func (s *segment) indexes() [2]*index { return [...]*index{&s.offsets, &s.times} }

func (s *segment) create() error {
	for _, f := range s.files() {
		if err := writeFile(f.env.FS, f.path, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *segment) retire() {
	for _, f := range s.files() {
		f.retire()
	}
}

// newestTime returns the segment's greatest timestamp or, if its records have
// none, when it was last written.
func (s *segment) newestTime() (time.Time, error) {
	newest, err := s.findNewest()
	if err != nil || newest.timestamp >= 0 {
		return time.UnixMilli(newest.timestamp), err
	}
	// If compaction has emptied every batch, their headers still tell the time.
	found, err := s.seek(endOfTime)
	if err != nil {
		return time.Time{}, err
	}
	return s.timeOf(found.before.timestamp)
}

// oldestTime is newestTime for the segment's first batch.
func (s *segment) oldestTime() (time.Time, error) {
	found, err := s.seekFrom(nil, s.base)
	if err != nil {
		return time.Time{}, err
	}
	return s.timeOf(found.at.timestamp)
}

func (s *segment) timeOf(timestamp int64) (time.Time, error) {
	if timestamp >= 0 {
		return time.UnixMilli(timestamp), nil
	}
	entry, err := s.log.env.FS.Stat(s.data.path)
	if errors.Is(err, fs.ErrNotExist) {
		return time.Now(), nil // It has just been written, and is being swapped in.
	}
	return entry.ModTime, err
}

// remove deletes the segment's files. Regions keep the bytes that they hold.
func (s *segment) remove() error {
	s.retire()
	for _, f := range s.files() {
		if err := ignoreMissing(f.env.FS.Remove(f.path)); err != nil {
			return err
		}
	}
	if err := s.unmarkDamaged(); err != nil {
		return err
	}
	return s.removeAbortIndex()
}

// shorten makes readers give up the bytes from size on. It changes no file.
func (s *segment) shorten(size Position) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.length.Store(int64(size))
	s.cuts.Add(1)
	s.prepared, s.newestKnown = false, false
}
