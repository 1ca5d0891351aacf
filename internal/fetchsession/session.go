package fetchsession

import (
	"slices"
	"time"

	"highwater/internal/auth"
	"highwater/internal/kafka"
	"highwater/internal/partition"
)

// Topic is a topic as a request names it: by Name or by ID, never both.
type Topic struct {
	Name string
	ID   kafka.UUID
}

// Key identifies a partition within a session.
type Key struct {
	Topic     Topic
	Partition int32
}

// Partition is what a fetcher wants of one partition.
type Partition struct {
	Key
	Offset, LogStart               kafka.Offset
	Synced                         kafka.Offset // a follower's, if it says
	CurrentEpoch, LastFetchedEpoch kafka.LeaderEpoch
	MaxBytes                       int32
}

// Outcome is what reading one Partition gave.
type Outcome struct {
	Marks
	HasRecords bool
	Failed     bool
	Redirects  bool // it names a diverging epoch or a preferred replica
	Rests      bool // the round's Watch will say when it next has news

	// Omit is set by Finish when the fetcher knows all this already.
	Omit bool
}

// Marks are the offsets that a fetcher remembers between replies.
type Marks struct {
	HighWatermark, LastStable, LogStart kafka.Offset
	FullyReplicated, Purged             kafka.Offset // 0 unless a follower is to be told
}

type entry struct {
	Partition
	told      Marks
	known     bool // whether the fetcher has been told in a reply that it takes marks from
	forgotten bool
	resting   bool // it is not in its session's order
	roused    bool // during this round, so it must not rest after it
}

// session is guarded by its Cache's mutex.
type session struct {
	id        int32
	nextEpoch int32
	owner     auth.Principal
	follower  bool
	byID      bool

	created, used, swept time.Time

	order []*entry // the order of reading, of those that do not rest
	byKey map[Key]*entry
	watch *partition.Watch // nil unless partitions may rest
}

func (s *session) size() int { return len(s.byKey) }

func (s *session) wake(e *entry) {
	if e.resting {
		e.resting = false
		s.order = append(s.order, e)
	}
}

// wakeRoused puts the partitions that have news at the back of the order.
func (s *session) wakeRoused() {
	for _, id := range s.watch.TakeRoused() {
		if e := s.byKey[Key{Topic: Topic{ID: id.Topic}, Partition: id.Index}]; e != nil {
			e.roused = true
			s.wake(e)
		}
	}
}

// beginRound decides which of the resting partitions the round reads.
func (s *session) beginRound(now time.Time) {
	if s.watch == nil {
		return
	}
	s.watch.Fetched(now)
	s.wakeRoused()
	if now.Sub(s.swept) >= sweepInterval {
		s.swept = now
		for _, e := range s.byKey {
			s.wake(e)
		}
	}
	for _, e := range s.order {
		e.roused = false
	}
}

func (s *session) update(partitions []Partition, forgotten []Key) {
	for _, p := range partitions {
		e := s.byKey[p.Key]
		if e == nil {
			e = new(entry)
			s.byKey[p.Key] = e
			s.order = append(s.order, e)
		}
		if p.CurrentEpoch != e.CurrentEpoch {
			e.known = false // A follower drops a reply that its new role overtook.
		}
		e.Partition = p
		s.wake(e)
	}
	for _, key := range forgotten {
		if e := s.byKey[key]; e != nil {
			e.forgotten = true
			delete(s.byKey, key)
		}
	}
	if len(forgotten) > 0 {
		s.order = slices.DeleteFunc(s.order, func(e *entry) bool { return e.forgotten })
	}
}

// appendPartitions appends those of the order that dst lacks.
func (s *session) appendPartitions(dst []Partition) []Partition {
	for _, e := range s.order[len(dst):] {
		dst = append(dst, e.Partition)
	}
	return dst
}

// record notes what the fetcher is about to be told. Partitions that gave
// records go to the back, so that a limit on the reply's size starves none.
func (s *session) record(outcomes []Outcome) {
	var few [16]*entry
	served, waiting := few[:0], s.order[:0]
	for i, e := range s.order {
		o := &outcomes[i]
		o.Omit = e.known && e.told == o.Marks && !o.HasRecords && !o.Failed && !o.Redirects
		e.told, e.known = o.Marks, !o.Failed && !o.Redirects
		switch {
		case o.HasRecords:
			served = append(served, e)
		case o.Rests && !e.roused:
			e.resting = true
		default:
			waiting = append(waiting, e)
		}
	}
	before := s.order
	s.order = append(waiting, served...) //nolint:gocritic // waiting is the front of s.order
	clear(before[len(s.order):])
}
