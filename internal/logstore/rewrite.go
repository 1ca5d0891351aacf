package logstore

import (
	"slices"

	"highwater/internal/kafka"
	"highwater/internal/record"
)

// Filter returns what stays of a batch: b itself, a rewritten one, or nil.
//
// The log keeps its abort index right by itself: a transaction is listed until
// its marker is dropped or emptied. So a marker must stay for as long as any
// record of its transaction does, on any replica. An emptied batch needs none.
type Filter func(b record.Batch) (record.Batch, error)

// Rewrite filters every segment that starts below cleaned, merges neighbours
// that fit in one, and then stores cleaned as the log's Cleaned. It works oldest
// first and swaps each result in durably, so no tombstone goes before the
// records that it deletes.
func (c *Cleaning) Rewrite(cleaned kafka.Offset, filter Filter) error {
	for rest := c.segments; len(rest) > 1 && rest[0].base < cleaned; {
		n := c.groupSize(rest, cleaned)
		if err := c.rewriteGroup(rest[:n], rest[n].base, filter); err != nil {
			return c.blameDisk(err)
		}
		rest = rest[n:]
	}
	return c.whileValid(func() error {
		l := c.log
		l.mu.Lock()
		l.cleaned = max(l.cleaned, cleaned)
		l.mu.Unlock()
		return l.failUnlessFull(l.checkpoint())
	})
}

// groupSize returns how many leading segments fit in one, even if nothing is dropped.
func (c *Cleaning) groupSize(segments []*segment, cleaned kafka.Offset) int {
	// Each index gains an entry per interval at most.
	indexable := int64(c.Config.SegmentIndexBytes/timeEntrySize) * int64(max(c.Config.IndexIntervalBytes, record.HeaderSize))
	room := min(c.Config.SegmentBytes, indexable, maxSegmentSize) - int64(segments[0].size())
	n := 1
	for ; n+1 < len(segments) && segments[n].base < cleaned && !segments[0].leapsTo(segments[n+1].base); n++ {
		if room -= int64(segments[n].size()); room < 0 {
			break
		}
	}
	return n
}

func (c *Cleaning) rewriteGroup(group []*segment, end kafka.Offset, filter Filter) error {
	out := &replacement{segment: c.log.newSegment(group[0].base), indexInterval: c.Config.IndexIntervalBytes}
	defer out.close()
	if err := c.whileValid(out.create); err != nil {
		return err
	}
	changed := len(group) > 1
	for i, s := range group {
		err := c.read(s, 0, func(b record.Batch, isLast bool) (bool, error) {
			kept, err := filter(b)
			if err != nil {
				return false, err
			}
			if kept == nil && (isLast && i == len(group)-1 || c.isLandmark(b)) {
				kept = b.Emptied()
			}
			if b.IsControl() && b.Count() > 0 && (kept == nil || kept.Count() == 0) {
				out.lostMarkers = append(out.lostMarkers, b.BaseOffset())
			}
			c.epoch = b.LeaderEpoch()
			changed = changed || !slices.Equal(kept, b)
			return true, out.add(kept)
		})
		if err != nil {
			return err
		}
	}
	if !changed {
		return nil
	}
	if err := out.finish(); err != nil {
		return err
	}
	return c.whileValid(func() error { return c.swap(group, out, end) })
}

// isLandmark reports whether b's header must outlive its records. A replica that
// copies the log learns from such headers where an epoch starts, and which
// epoch and sequence a producer has reached.
func (c *Cleaning) isLandmark(b record.Batch) bool {
	return b.LeaderEpoch() != c.epoch || c.lastOffsets[b.LastOffset()]
}
