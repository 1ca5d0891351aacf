package logstore

import (
	"errors"
	"slices"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
)

// ErrInterrupted ends a cleaning whose log was truncated, shortened, paused,
// closed, found damaged or told to keep more. What it had swapped in stays, and
// is right.
var ErrInterrupted = errors.New("the cleaning was interrupted")

// Cleaning is one pass of compaction over a log. It does the reading, writing
// and swapping; its user decides which records stay. A log may have only one at
// a time. An I/O error fails the log; damage leaves it in service.
type Cleaning struct {
	// Config is the topic's settings when the pass began.
	Config *topicconfig.Config
	// From and Limit span the dirty offsets, whose keys have not been compared
	// with earlier ones. All below Limit is stable and durable.
	From, Limit kafka.Offset

	log           *Log
	segments      []*segment // the cleanable ones, and then the one at Limit
	interruptions uint64
	lastOffsets   map[kafka.Offset]bool // of the live producers
	epoch         kafka.LeaderEpoch     // of the last batch that was filtered
}

// BeginCleaning starts a pass.
func (l *Log) BeginCleaning(now time.Time) (*Cleaning, error) {
	l.syncLock.Lock()
	defer l.syncLock.Unlock()
	c := &Cleaning{log: l, Config: l.Config(), epoch: kafka.NoEpoch}
	l.mu.Lock()
	c.interruptions = l.interruptions
	l.mu.Unlock()
	if err := c.check(); err != nil {
		return nil, err
	}
	err := l.reading(func(v view) error {
		c.From = max(l.Cleaned(), v.Start)
		n, err := v.cleanable(segmentFor(v.segments, c.From), c.Config, now)
		c.segments, c.Limit = v.segments[:n+1], v.segments[n].base
		return err
	})
	if err != nil {
		return nil, err
	}
	l.writeLock.Lock()
	c.lastOffsets = l.producers.LastOffsets()
	l.writeLock.Unlock()

	// A record may displace another only if it survives a power cut. And the
	// stored recovery point must lie beyond the gaps to come, because recovery
	// takes a gap around it for damage.
	if err := l.failOn(l.sync()); err != nil {
		return nil, err
	}
	return c, l.failUnlessFull(l.checkpoint())
}

// check returns ErrInterrupted if the pass must end.
func (c *Cleaning) check() error {
	c.log.mu.Lock()
	defer c.log.mu.Unlock()
	return c.checkLocked()
}

func (c *Cleaning) checkLocked() error {
	if l := c.log; !l.compactable() || l.interruptions != c.interruptions || l.bounds.LastStable.Offset < c.Limit {
		return ErrInterrupted
	}
	if c.log.damageLocked() != nil {
		return ErrInterrupted // A rewrite would turn its holes into gaps.
	}
	if cfg := c.log.Config(); cfg.MinCompactionLag > c.Config.MinCompactionLag || cfg.DeleteRetention > c.Config.DeleteRetention {
		return ErrInterrupted
	}
	return nil
}

// ReadDirty visits the batches that reach into the dirty span, until visit
// returns false or an error. A batch is valid only during the call.
func (c *Cleaning) ReadDirty(visit func(record.Batch) (more bool, err error)) error {
	more := true
	for _, s := range c.segments[segmentFor(c.segments, c.From) : len(c.segments)-1] {
		found, err := s.seek(c.From)
		if err != nil {
			return c.blameDisk(c.explain(s, err))
		}
		err = c.read(s, found.position, func(b record.Batch, _ bool) (_ bool, err error) {
			more, err = visit(b)
			return more, err
		})
		if err != nil || !more {
			return c.blameDisk(err)
		}
	}
	return nil
}

func (c *Cleaning) read(s *segment, from Position, visit func(b record.Batch, isLast bool) (bool, error)) error {
	sc := s.scan(from)
	defer sc.close()
	sc.readAhead = bulkReadAhead
	for sc.next() {
		b := sc.whole()
		if b == nil {
			break
		}
		if err := c.check(); err != nil {
			return err
		}
		if more, err := visit(b, sc.nextPosition == sc.size); err != nil || !more {
			return err
		}
	}
	return c.explain(s, sc.err)
}

// explain turns the error of reading a segment that has left the log into
// ErrInterrupted.
func (c *Cleaning) explain(s *segment, err error) error {
	if v, _ := c.log.view(); err != nil && (c.check() != nil || !slices.Contains(v.segments, s)) {
		return ErrInterrupted
	}
	doubtIfDamage(err)
	return err
}

// blameDisk fails the log if err is the disk's fault.
func (c *Cleaning) blameDisk(err error) error {
	if IsDiskError(err) && c.check() == nil {
		return c.log.failUnlessFull(err)
	}
	return err
}

// whileValid runs do while nothing can truncate or close the log.
func (c *Cleaning) whileValid(do func() error) error {
	c.log.syncLock.Lock()
	defer c.log.syncLock.Unlock()
	if err := c.check(); err != nil {
		return err
	}
	return do()
}
