package logstore

import (
	"errors"

	"highwater/internal/kafka"
)

// neighbours are the batches of a segment on either side of an offset.
type neighbours struct {
	before   batchInfo // the last that ends below the offset
	at       batchInfo // the first that does not
	position Position  // between the two
}

// seek finds an offset's neighbours. A wrong index costs a longer scan, and is
// reported for repair.
func (s *segment) seek(offset kafka.Offset) (neighbours, error) {
	cuts := s.cuts.Load()
	found, err := s.seekByIndex(offset)
	if errors.Is(err, errBadIndex) {
		if found, err = s.seekFrom(nil, offset); err == nil {
			s.distrustIndexes(cuts)
		}
	}
	return found, err
}

func (s *segment) seekByIndex(offset kafka.Offset) (neighbours, error) {
	n, e, err := s.offsets.search(entriesBelow(offset))
	switch {
	case err != nil:
		return neighbours{}, err
	case n == 0:
		return s.seekFrom(nil, offset)
	default:
		return s.seekFrom(&e, offset)
	}
}

// seekFrom scans from an index entry, which it checks, or else from the start.
func (s *segment) seekFrom(e *entry, offset kafka.Offset) (found neighbours, err error) {
	sc := s.scan(0)
	defer sc.close()
	if e != nil {
		sc.nextPosition = e.position
		if !sc.next() || sc.header.LastOffset() != e.offset {
			if sc.err != nil && !isDamage(sc.err) {
				return found, sc.err
			}
			return found, errBadIndex
		}
		found.before = sc.info()
	}
	for sc.next() {
		if sc.header.LastOffset() >= offset {
			found.at = sc.info()
			break
		}
		found.before = sc.info()
	}
	found.position = sc.position
	return found, sc.err
}

// seekTime returns the position of the last time index entry that satisfies
// below, or 0. No earlier batch has as great a timestamp as the one there.
func (s *segment) seekTime(below func(entry) bool) (Position, error) {
	cuts := s.cuts.Load()
	n, e, err := s.times.search(below)
	if err != nil && !errors.Is(err, errBadIndex) {
		return 0, err
	}
	if err == nil {
		if n == 0 {
			return 0, nil
		}
		found, err := s.seek(e.offset)
		if err != nil || found.at.exists() && found.at.last == e.offset && found.at.timestamp == e.timestamp {
			return found.position, err
		}
	}
	s.distrustIndexes(cuts)
	return 0, nil
}

// distrustIndexes asks for a rebuild, unless a cut since the lookup began
// explains the mismatch.
func (s *segment) distrustIndexes(cutsBefore uint64) {
	if s.cuts.Load() != cutsBefore {
		return
	}
	s.suspect.Store(true)
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	s.log.needsRepair = true
}

// findNewest returns the first batch with the segment's greatest timestamp.
// The time index may have lost its tail, so the batches after its last entry
// are looked at once.
func (s *segment) findNewest() (entry, error) {
	s.mu.Lock()
	newest, known, cuts := s.newest, s.newestKnown, s.cuts.Load()
	s.mu.Unlock()
	if known {
		return newest, nil
	}
	from, err := s.seekTime(anyEntry)
	if err != nil {
		return entry{}, err
	}
	newest = entry{timestamp: kafka.NoTimestamp}
	sc := s.scan(from)
	defer sc.close()
	for sc.next() {
		if sc.header.Count() > 0 && sc.header.MaxTimestamp() > newest.timestamp {
			newest = entry{offset: sc.header.LastOffset(), timestamp: sc.header.MaxTimestamp()}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if sc.err == nil && s.cuts.Load() == cuts && s.size() == sc.size {
		s.newest, s.newestKnown = newest, true
	}
	return newest, sc.err
}
