package logstore

import "highwater/internal/kafka"

// Position is a byte's place in a segment's .log file.
type Position int64

// Point is an offset together with its place on disk, so that the bytes
// between two offsets can be counted without a read.
type Point struct {
	Offset kafka.Offset
	// SegmentBase names the last segment that starts at or before Offset.
	SegmentBase kafka.Offset
	// Position is where the batch that holds or follows Offset starts, or the
	// segment's size if it has no such batch.
	Position Position
}

// Bounds is a log's extent at one moment:
// Start <= LastStable <= HighWatermark <= End. LastStable is the start of the
// first transaction that has no marker below the high watermark, if there is one.
type Bounds struct {
	Start                          kafka.Offset
	LastStable, HighWatermark, End Point
}

// Isolation says how far a reader may see.
type Isolation int8

// Followers read to the end, consumers to the high watermark, and
// read_committed consumers to the last stable offset.
const (
	ToEnd Isolation = iota
	ToHighWatermark
	ToLastStable
)

// Limit returns the first point that a reader must not see.
func (b Bounds) Limit(isolation Isolation) Point {
	switch isolation {
	case ToEnd:
		return b.End
	case ToHighWatermark:
		return b.HighWatermark
	default:
		return b.LastStable
	}
}

// setHighWatermark also moves the last stable offset. It needs mu.
func (l *Log) setHighWatermark(to Point) {
	l.transactions.settle(to.Offset)
	stable := l.transactions.lastStable(to)
	if start := l.bounds.Start; stable.Offset < start {
		// Nothing below this point can be read, so its position need not be exact.
		stable = Point{Offset: start, SegmentBase: l.segments[segmentFor(l.segments, start)].base}
	}
	l.bounds.HighWatermark, l.bounds.LastStable = to, stable
}

// Bounds returns the log's extent. It never waits for I/O.
func (l *Log) Bounds() Bounds {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bounds
}

// RaiseHighWatermark moves a leader's high watermark up to a point that came
// from Bounds, Read or SyncedEnd, and reports whether it moved. It does no I/O.
func (l *Log) RaiseHighWatermark(to Point) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if to.Offset <= l.bounds.HighWatermark.Offset || to.Offset > l.bounds.End.Offset {
		return false
	}
	l.setHighWatermark(l.afterRolls(to))
	return true
}

// afterRolls updates a point that was the log's end when it was taken: a new
// segment may have started there since. It needs mu.
func (l *Log) afterRolls(p Point) Point {
	if s := l.segments[segmentFor(l.segments, p.Offset)]; s.base == p.Offset {
		return s.start()
	}
	return p
}

// FollowHighWatermark sets a follower's high watermark to its leader's, kept
// within the log's own extent.
func (l *Log) FollowHighWatermark(leaders kafka.Offset) (changed bool, err error) {
	err = l.reading(func(v view) error {
		offset := min(max(leaders, v.Start), v.End.Offset)
		if offset == v.HighWatermark.Offset {
			return nil
		}
		to, _, err := l.locate(v, offset)
		if err != nil {
			return err
		}
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.generation == v.generation && offset >= l.bounds.Start {
			l.peakHighWatermark = max(l.peakHighWatermark, l.bounds.HighWatermark.Offset)
			l.setHighWatermark(l.afterRolls(to))
			changed = true
		}
		return nil
	})
	return changed, err
}

// RaiseStart hides the records below an offset, which is capped at the high
// watermark. It never lowers the start. ApplyRetention removes their segments.
func (l *Log) RaiseStart(to kafka.Offset) error {
	defer l.reportDamage(false)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.err == nil {
		l.raiseStart(min(to, l.bounds.HighWatermark.Offset))
	}
	return l.err
}

// raiseStart needs mu.
func (l *Log) raiseStart(to kafka.Offset) {
	if to > l.bounds.Start {
		l.bounds.Start = to
		l.setHighWatermark(l.bounds.HighWatermark)
		l.epochs.trimStart(to)
		l.epochsChanged = true
	}
}

// SetFullyReplicated says that every assigned replica, live or not, has synced
// all below offset. Compaction keeps the tombstones from there on, or a replica
// that returns would never learn of those deletions. It may fall, and does no I/O.
func (l *Log) SetFullyReplicated(offset kafka.Offset) { l.fullyReplicated.Store(int64(offset)) }

// FullyReplicated returns what SetFullyReplicated was last told, or 0.
func (l *Log) FullyReplicated() kafka.Offset { return kafka.Offset(l.fullyReplicated.Load()) }

// span is the offsets from start up to, but without, limit.
type span struct{ start, limit kafka.Offset }

func (s span) has(offset kafka.Offset) bool { return s.start <= offset && offset < s.limit }
