package fetchsession

import (
	"slices"
	"time"

	"highwater/internal/kafka"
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
}

// session is guarded by its Cache's mutex.
type session struct {
	id        int32
	nextEpoch int32
	follower  bool
	byID      bool

	created, used time.Time

	order []*entry // the order of reading
	byKey map[Key]*entry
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

func (s *session) appendPartitions(dst []Partition) []Partition {
	for _, e := range s.order {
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
		if o.HasRecords {
			served = append(served, e)
		} else {
			waiting = append(waiting, e)
		}
	}
	copy(s.order[len(waiting):], served)
}
