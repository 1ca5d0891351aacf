package logstore

import (
	"cmp"
	"errors"
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
)

// inquest is what Open has learned about a log's damage. Whichever step of
// loading meets damage to synced records gives up; the segment is surveyed, and
// loading begins again, to find holes that it can step over.
type inquest struct {
	suspects map[kafka.Offset]bool   // by the segment's base
	holes    map[kafka.Offset][]hole // of those that were surveyed
	aborts   abortList               // from the .txnindex files of missing segments
}

func newInquest() *inquest {
	return &inquest{suspects: map[kafka.Offset]bool{}, holes: map[kafka.Offset][]hole{}}
}

// takeUp reports whether err is damage that a further survey may explain.
func (q *inquest) takeUp(err error) bool {
	damage, ok := errors.AsType[*DamageError](err)
	if !ok || damage.segment == nil || q.suspects[damage.segment.base] {
		return false
	}
	q.suspects[damage.segment.base] = true
	return true
}

// examine gives the log's segments their holes.
func (q *inquest) examine(l *Log, listed listing, from Checkpoint) error {
	q.aborts = append(q.aborts, listed.orphanAborts...)
	for _, s := range l.segments {
		_, marked := listed.sizes[nameAt(s.base, damagedSuffix)]
		s.marked.Store(marked)
	}
	if err := l.standInForFirst(from); err != nil {
		return err
	}
	for _, s := range l.segments {
		if !s.marked.Load() && !q.suspects[s.base] {
			continue
		}
		holes, surveyed := q.holes[s.base]
		if !surveyed {
			var err error
			if holes, err = l.surveyStored(s, from); err != nil {
				return err
			}
			q.suspects[s.base], q.holes[s.base] = true, holes
		}
		if err := q.settle(s, holes); err != nil {
			return err
		}
	}
	return nil
}

func (q *inquest) settle(s *segment, holes []hole) error {
	if len(holes) == 0 {
		s.suspect.Store(s.suspect.Load() || s.marked.Load()) // Its indexes left the holes out.
		return s.unmarkDamaged()
	}
	data, err := s.readAbortIndex()
	aborts := slices.Clone(q.aborts).decode(data, span{s.base, endOfTime})
	slices.SortFunc(aborts, func(a, b abort) int { return cmp.Compare(a.Last, b.Last) })
	s.setHoles(holes, slices.Compact(aborts))
	return err
}

func (l *Log) storedEpochs() (epochCache, error) {
	data, err := vfs.ReadFile(l.env.FS, l.pathOf(epochFileName))
	return decodeEpochs(data), ignoreMissing(err)
}

// standInForFirst puts an empty segment in the place of missing first ones,
// which would otherwise pass for the work of retention. That stores the new
// start in the epoch file before it removes a segment.
func (l *Log) standInForFirst(from Checkpoint) error {
	first := l.segments[0]
	standIn := len(l.segments) > 2 && l.segments[1].size() == 0 && l.segments[1].marked.Load()
	if from.Start >= first.base && !standIn {
		return nil
	}
	epochs, err := l.storedEpochs()
	start := from.Start
	if len(epochs) > 0 {
		start = max(start, epochs[0].start)
	} else if !from.Clean || sizeOf(l.segments) == 0 {
		return err // The checkpoint alone may lag.
	}
	switch {
	case standIn && l.segments[1].base == start:
		// The file that it stood in for is back.
		s := l.segments[1]
		l.segments = slices.Delete(l.segments, 1, 2)
		return s.remove()
	case start < first.base && start < from.RecoveryPoint:
		s := l.newSegment(start)
		l.segments = slices.Insert(l.segments, 0, s)
		if err := s.create(); err != nil {
			return err
		}
		s.marked.Store(true)
		return writeFile(l.env.FS, s.markPath(), nil)
	default:
		return nil
	}
}

// surveyStored surveys as much of a segment as is known to have been synced.
func (l *Log) surveyStored(s *segment, from Checkpoint) ([]hole, error) {
	epochs, err := l.storedEpochs()
	if err != nil {
		return nil, err
	}
	synced := from.RecoveryPoint
	if n := len(l.snapshots); from.Clean && n > 0 {
		synced = max(synced, l.snapshots[n-1]) // Close wrote it.
	}
	v := survey{segment: s, size: s.size(), end: spanOf(l.segments, s).limit, epochs: epochs}
	if v.end == endOfTime || v.end > synced && !from.Clean && !s.marked.Load() {
		v.end, v.partial = synced, true
	}
	// The epoch file has no checksum either. It outweighs a batch only where it
	// did so before, when the whole log had confirmed it.
	if s.marked.Load() && len(epochs) > 0 {
		v.trusted = span{epochs[0].start, v.end}
	}
	holes, err := v.runShared()
	if len(holes) == 0 || holes[len(holes)-1].end < v.size {
		return holes, err
	}
	last := &holes[len(holes)-1]
	if s != l.active() {
		// What follows is no torn tail merely because the recovery point lags.
		last.To = spanOf(l.segments, s).limit
	}
	if last.Position == v.size && v.size > 0 && slices.Contains(l.snapshots, last.From) {
		// A roll left that snapshot, so the fault is the next file's.
		last.Path, last.Reason = l.pathAt(last.From, logSuffix), "the file is missing"
	}
	return holes, err
}

// checkEnd doubts a log that ends beyond where it was closed: nothing else
// would show that its last batch has a damaged offset.
func (q *inquest) checkEnd(s *segment, from Checkpoint, end kafka.Offset) error {
	if from.Clean && s.base < from.RecoveryPoint && from.RecoveryPoint < end && !q.suspects[s.base] {
		return s.damage(s.size(), "it ends at offset %d, but was closed at %d", end, from.RecoveryPoint)
	}
	return nil
}

// announceDamage ends Open.
func (l *Log) announceDamage() error {
	if !l.hadDamage {
		return nil
	}
	for _, s := range l.segments {
		l.logHoles(s)
	}
	l.reportedDamage = len(l.Damage())
	return l.secureDamage()
}
