package logstore

import (
	"errors"

	"highwater/internal/kafka"
)

// resumeIndexing keeps the indexes up to the last indexed batch below synced,
// and returns that batch, for indexOn to go on from. If there is none that is
// worth it or that the log bears out, it empties them.
func (s *segment) resumeIndexing(synced kafka.Offset) (batchInfo, error) {
	p, err := s.indexedPrefix(synced)
	if isDamage(err) || errors.Is(err, errBadIndex) {
		p, err = noPrefix, nil // Reading it all tells whose fault that is.
	}
	if err != nil {
		return batchInfo{}, err
	}
	return p.last, s.keepIndexes(p)
}

// prefix is a segment's leading batches, as its indexes know them.
type prefix struct {
	last             batchInfo
	entries          [2]int // in each index
	indexedTimestamp int64
	newest           entry
}

var noPrefix = prefix{indexedTimestamp: kafka.NoTimestamp, newest: entry{timestamp: kafka.NoTimestamp}}

func (s *segment) indexedPrefix(below kafka.Offset) (prefix, error) {
	if s.suspect.Load() || s.size() < minSkippedBytes {
		return noPrefix, nil
	}
	offsetEntries, last, err := s.offsets.search(entriesBelow(below))
	if err != nil || last.position < minSkippedBytes {
		return noPrefix, err
	}
	within := entriesBelow(last.offset + 1)
	timeEntries, lastTime, err := s.times.search(within)
	if err != nil {
		return noPrefix, err
	}
	from, err := s.seekTime(within)
	if err != nil || s.suspect.Load() {
		return noPrefix, err
	}

	p := noPrefix
	if p.entries = [2]int{offsetEntries, timeEntries}; timeEntries > 0 {
		p.indexedTimestamp, p.newest = lastTime.timestamp, lastTime
		vouched, err := s.noneNewerBefore(lastTime.timestamp, last.offset)
		if err != nil {
			return noPrefix, err
		}
		from = max(from, vouched)
	}
	// The time index may have lost its tail, so the headers after it are read.
	sc := s.scan(from)
	defer sc.close()
	for sc.next() {
		if b := sc.header; b.Count() > 0 && b.MaxTimestamp() > p.newest.timestamp {
			p.newest = entry{offset: b.LastOffset(), timestamp: b.MaxTimestamp()}
		}
		if p.last = sc.info(); sc.position >= last.position {
			break
		}
	}
	if sc.err != nil || p.last.position != last.position || p.last.last != last.offset {
		return noPrefix, sc.err
	}
	return p, nil
}

// newestForSnapshot returns the segment's greatest timestamp, if recovery could
// have a use for it.
func (s *segment) newestForSnapshot() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.newestKnown || s.size() < minSkippedBytes {
		return kafka.NoTimestamp
	}
	return s.newest.timestamp
}

// noneNewerBefore returns a position, at most that of the batch at limit, before
// which a snapshot rules out any greater timestamp. Without it, one record from
// the future would have recovery read every header after that record.
func (s *segment) noneNewerBefore(timestamp int64, limit kafka.Offset) (Position, error) {
	vouched, err := s.log.newestSnapshot(spanOf(s.log.segments, s).limit)
	if err != nil || vouched.newestIn != s.base || vouched.newest != timestamp {
		return 0, err
	}
	found, err := s.seek(min(vouched.offset, limit))
	return found.position, err
}
