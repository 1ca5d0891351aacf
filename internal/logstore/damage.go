package logstore

import (
	"fmt"
	"slices"

	"highwater/internal/kafka"
)

// Damage is a run of offsets that a log once held, synced, and cannot read back.
type Damage struct {
	Path     string
	Position Position
	From, To kafka.Offset // To is the first offset after it
	Reason   string
}

// hole is where a Damage lies in its segment: the bytes from Position up to
// end, of which there may be none. Scanners step over it as over a gap that
// compaction left, and only Read tells the two apart.
type hole struct {
	Damage
	end    Position
	aborts abortList // whose markers it holds
}

// Damage returns what is known to be lost at or above the log's start, in
// order, or nil for a sound log. It does no I/O.
func (l *Log) Damage() []Damage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.damageLocked()
}

func (l *Log) damageLocked() (found []Damage) {
	if !l.hadDamage {
		return nil
	}
	for _, s := range l.segments {
		found = s.appendDamage(found, l.bounds.Start)
	}
	return found
}

func (s *segment) appendDamage(found []Damage, start kafka.Offset) []Damage {
	for _, h := range s.knownHoles() {
		if h.From = max(h.From, start); h.From < h.To {
			found = append(found, h.Damage)
		}
	}
	return found
}

// endsInHole reports whether the segment, which ends at end, has lost its last offsets.
func (s *segment) endsInHole(end kafka.Offset) bool { return s.pastHoles(end-1) >= end }

// knownHoles returns the segment's holes, in order. The caller must not change them.
func (s *segment) knownHoles() []hole {
	if holes := s.holes.Load(); holes != nil {
		return *holes
	}
	return nil
}

// pastHoles returns the end of the hole that offset is in, or else offset.
func (s *segment) pastHoles(offset kafka.Offset) kafka.Offset {
	for _, h := range s.knownHoles() {
		if h.From <= offset && offset < h.To {
			offset = h.To
		}
	}
	return offset
}

// soundUntil returns where the first hole after a position starts, or limit if
// that comes first.
func (s *segment) soundUntil(from, limit Position) Position {
	for _, h := range s.knownHoles() {
		if h.end > from {
			return min(h.Position, limit)
		}
	}
	return limit
}

// lostAmong returns the error for reading the offsets from first to last, if a
// hole holds any of them.
func lostAmong(segments []*segment, first, last kafka.Offset) error {
	for _, s := range segments[segmentFor(segments, first):] {
		if s.base > last {
			break
		}
		for _, h := range s.knownHoles() {
			if max(h.From, first) < min(h.To, last+1) {
				reason := fmt.Sprintf("offsets %d to %d cannot be read: %s", h.From, h.To-1, h.Reason)
				return &DamageError{Path: h.Path, Position: h.Position, Reason: reason}
			}
		}
	}
	return nil
}

// cutPoint returns where the segment ends once the batch that holds offset is
// cut. A cut within a hole takes all of the hole.
func (s *segment) cutPoint(offset kafka.Offset, found neighbours) Point {
	p := Point{Offset: s.endAfter(found.before), SegmentBase: s.base, Position: found.position}
	for _, h := range s.knownHoles() {
		if h.From == p.Offset && offset < h.To {
			p.Position = h.Position
			break
		} else if h.From == p.Offset {
			p.Offset = h.To
		}
	}
	return p
}

// forgetHolesFrom drops the holes that a cut at end removes.
func (s *segment) forgetHolesFrom(end kafka.Offset) {
	if holes := s.knownHoles(); holes != nil {
		kept := slices.DeleteFunc(slices.Clone(holes), func(h hole) bool { return h.From >= end })
		s.holes.Store(&kept)
	}
}
