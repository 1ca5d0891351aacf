package logstore

import (
	"errors"
	"math/rand/v2"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Everything in this file needs the log's writeLock.

// prepare reads what appending to the segment depends on.
func (s *segment) prepare(now time.Time) error {
	if s.prepared {
		return nil
	}
	return s.log.pastDamage(func() error { return s.readForAppends(now) })
}

func (s *segment) readForAppends(now time.Time) error {
	if _, err := s.findNewest(); err != nil {
		return err
	}
	if s.suspect.Load() {
		if err := s.repairIndexes(); err != nil {
			return err
		}
	}
	_, lastOffset, offsetErr := s.offsets.search(anyEntry)
	timeEntries, lastTime, timeErr := s.times.search(anyEntry)
	s.indexedPosition, s.indexedTimestamp = lastOffset.position, kafka.NoTimestamp
	if timeEntries > 0 {
		s.indexedTimestamp = lastTime.timestamp
	}
	sc := s.scan(0)
	defer sc.close()
	if sc.next() {
		s.firstTimestamp = sc.header.MaxTimestamp()
	}
	if err := errors.Join(offsetErr, timeErr, sc.err); err != nil {
		return err
	}
	s.prepared, s.preparedAt, s.jitter = true, now, rand.Float64()
	return nil
}

// index notes a batch that is in the .log file. Batches come in order.
func (s *segment) index(b record.Batch, at Position, interval int) {
	if at == 0 {
		s.firstTimestamp = b.MaxTimestamp()
	}
	s.mu.Lock()
	if b.Count() > 0 && b.MaxTimestamp() > s.newest.timestamp {
		s.newest = entry{offset: b.LastOffset(), timestamp: b.MaxTimestamp()}
	}
	s.mu.Unlock()
	if at-s.indexedPosition > Position(interval) {
		s.offsets.add(entry{offset: b.LastOffset(), position: at})
		s.indexedPosition = at
		s.indexNewest()
	}
}

func (s *segment) indexNewest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.newest.timestamp > s.indexedTimestamp {
		s.times.add(s.newest)
		s.indexedTimestamp = s.newest.timestamp
	}
}

// flushIndexes writes each index that has atLeast bytes pending.
func (s *segment) flushIndexes(atLeast int) error {
	if err := s.offsets.flush(atLeast); err != nil {
		return err
	}
	return s.times.flush(atLeast)
}

// restIndexes writes what is pending and frees the buffers.
func (s *segment) restIndexes() error {
	if err := s.flushIndexes(1); err != nil {
		return err
	}
	s.offsets.freeBuffer()
	s.times.freeBuffer()
	return nil
}

// finishIndexes ends the time index with the greatest timestamp, as Kafka does
// for a segment that stops taking appends.
func (s *segment) finishIndexes() error {
	if s.prepared {
		s.indexNewest()
	}
	if err := errors.Join(s.offsets.makeFile(), s.times.makeFile()); err != nil {
		return err
	}
	return s.restIndexes()
}

// closeIndexes is finishIndexes, but spares a small segment the files that it
// has done without.
func (s *segment) closeIndexes() error {
	if s.needsNoIndexes() {
		return nil
	}
	return s.finishIndexes()
}

func (s *segment) needsNoIndexes() bool {
	return s.size() <= maxUnindexedBytes && s.offsets.entries() == 0 && s.times.unmade.Load()
}

func (s *segment) repairIndexes() error {
	s.log.env.Logger.Warn("rebuilding indexes that do not match their segment", zap.String("path", s.data.path))
	return s.log.pastDamage(func() error {
		sc := s.scan(0)
		defer sc.close()
		if err := s.reindex(&sc, func() bool { return true }); err != nil {
			return err
		}
		return sc.err
	})
}

// reindex rebuilds the indexes from sc's batches, for as long as accept says
// so. Readers meanwhile see indexes that are short, but right. The error is
// that of writing them; the scan's own is left in sc.
func (s *segment) reindex(sc *scanner, accept func() bool) error {
	if err := s.keepIndexes(noPrefix); err != nil {
		return err
	}
	return s.indexOn(sc, accept)
}

// keepIndexes drops all that the indexes hold beyond p.
func (s *segment) keepIndexes(p prefix) error {
	s.mu.Lock()
	s.newest, s.newestKnown = p.newest, false
	s.mu.Unlock()
	s.indexedPosition, s.indexedTimestamp = p.last.position, p.indexedTimestamp
	for i, x := range s.indexes() {
		x.keep(p.entries[i])
		if err := x.trimFile(); err != nil {
			return err
		}
	}
	return nil
}

// indexOn is reindex for the batches that follow what keepIndexes kept.
func (s *segment) indexOn(sc *scanner, accept func() bool) error {
	interval := s.log.Config().IndexIntervalBytes
	for sc.next() && accept() {
		s.index(sc.header, sc.position, interval)
		if err := s.flushIndexes(indexBlockSize); err != nil {
			return err
		}
	}
	if !s.needsNoIndexes() { // Or a start on a full disk would need room for each small log.
		s.indexNewest()
	}
	s.mu.Lock()
	s.newestKnown = sc.err == nil
	s.mu.Unlock()
	s.suspect.Store(false)
	return s.restIndexes()
}
