package logstore

import (
	"context"
	"errors"
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// Reads do not look at the bytes that they serve, so whoever receives a bad
// batch knows of it first. Anything that hints at that raises a doubt, and
// CheckDoubts settles it off the data path.

const (
	// maxDoubts bounds the doubts that wait. One that is dropped comes again.
	maxDoubts = 8
	// doubtInterval is the least time between two full checks of one segment
	// that doubts bring about.
	doubtInterval = 5 * time.Second
	// stuckReads and stuckTime say when a reader that is sent the same bytes
	// again and again is taken to be refusing them. It is doubted again after
	// twice as many reads.
	stuckReads = 3
	stuckTime  = 200 * time.Millisecond
)

// doubt is some bytes of a segment that may be damaged. A batch starts at from.
type doubt struct {
	segment  *segment
	from, to Position
}

// Doubt asks for a check, in the background, of the segment that holds offset.
// It is for a reader that has found a bad batch there, and does not block.
func (l *Log) Doubt(offset kafka.Offset) {
	v, _ := l.view() // A log that is out of service checks nothing.
	v.segments[segmentFor(v.segments, offset)].doubtAll()
}

func (s *segment) doubtAll() { s.log.raise(doubt{s, 0, maxSegmentSize}) }

// doubtIfDamage has the segment checked, if err is damage that no hole explains.
func doubtIfDamage(err error) {
	if damage, ok := errors.AsType[*DamageError](err); ok && damage.segment != nil {
		damage.segment.doubtAll()
	}
}

func (l *Log) raise(d doubt) {
	l.mu.Lock()
	if len(l.doubts) < maxDoubts && !slices.Contains(l.doubts, d) {
		l.doubts = append(l.doubts, d)
	}
	l.mu.Unlock()
	l.wantCheck()
}

func (l *Log) wantCheck() {
	if l.env.OnDoubt != nil {
		l.env.OnDoubt(l)
	}
}

// lastReads holds the last read of each of a few readers, told apart only by
// where they read.
type lastReads [4]lastRead

type lastRead struct {
	base     kafka.Offset
	from, to Position
	repeats  int32
	doubtAt  int32 // repeats
	since    int64 // of the first repeat, in Unix nanoseconds
}

// note records a read, and reports whether its reader seems stuck.
func (reads *lastReads) note(base kafka.Offset, from, to Position) (stuck bool) {
	spare := &reads[0]
	for i := range reads {
		if r := &reads[i]; r.base == base && r.from == from && r.to > 0 {
			return r.repeat()
		}
	}
	for i := range reads {
		r := &reads[i]
		if r.base == base && r.from < from && from <= r.to {
			spare = r // Its reader has moved on.
			break
		}
		if r.to == 0 || spare.to > 0 && r.since <= spare.since {
			spare = r
		}
	}
	*spare = lastRead{base: base, from: from, to: to, doubtAt: stuckReads - 1}
	return false
}

func (r *lastRead) repeat() (stuck bool) {
	now := time.Now().UnixNano()
	if r.repeats++; r.repeats == 1 {
		r.since = now
	}
	if r.repeats < r.doubtAt || time.Duration(now-r.since) < stuckTime {
		return false
	}
	r.doubtAt = 2 * r.repeats
	return true
}

// noteRead doubts a region that its reader does not get past.
func (l *Log) noteRead(r Region) {
	d := doubt{r.segment, r.position, r.position + Position(r.length)}
	l.mu.Lock()
	stuck := l.lastReads.note(d.segment.base, d.from, d.to)
	l.mu.Unlock()
	if stuck {
		l.raise(d)
	}
}

// CheckDoubts looks at what is in doubt, and records the damage that it finds.
// It ends with ctx.
func (l *Log) CheckDoubts(ctx context.Context) error {
	l.mu.Lock()
	doubts := l.doubts
	l.doubts = nil
	l.mu.Unlock()
	for _, d := range doubts {
		founded, err := l.isFounded(d)
		if founded {
			err = l.scrub(d.segment, func(int) error { return ctx.Err() })
		}
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return l.secureDamage()
}

// isFounded reports whether a doubt is worth reading all of its segment for.
func (l *Log) isFounded(d doubt) (founded bool, err error) {
	s := d.segment
	l.mu.Lock()
	rested := time.Since(s.doubtedAt) >= doubtInterval
	l.mu.Unlock()
	if !rested {
		return false, nil
	}
	err = l.reading(func(v view) error {
		if founded = l.holds(s, s.cuts.Load()); !founded || d.to == maxSegmentSize {
			return nil
		}
		check := l.surveyOf(s, v.End)
		check.stored = s.soundUntil(d.from, check.size)
		err := s.data.with(func(handle vfs.File) error {
			check.source = handle
			_, reason, err := check.walk(place{d.from, s.base, kafka.NoEpoch}, min(d.to, check.stored))
			founded = reason != ""
			return err
		})
		return ignoreMissing(err) // The scrub says what that means.
	})
	if err != nil || !founded {
		return false, err
	}
	l.mu.Lock()
	s.doubtedAt = time.Now()
	l.mu.Unlock()
	if s.base < l.SyncedEnd().SegmentBase {
		return true, nil
	}
	return true, l.Sync() // A scrub looks only at what is synced.
}
