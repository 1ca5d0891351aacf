// Package fetchsession keeps incremental fetch sessions (KIP-227), so that a
// fetcher names only the partitions whose position has changed, and hears only
// of those that have news.
//
// A session is only a cache. Whenever it is missing or in doubt the fetcher
// gets an error that makes it start over with a full fetch.
package fetchsession

import (
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/auth"
	"highwater/internal/partition"
)

// The session epochs that make a request a full fetch.
const (
	InitialEpoch int32 = 0  // also opens a session
	FinalEpoch   int32 = -1 // uses none
)

const (
	// maxTopicNameBytes keeps names that no topic can have out of the cache.
	maxTopicNameBytes = 255

	// evictionAge is how long a session must be unused to be evicted by anyone,
	// and how old to be evicted by a larger one.
	evictionAge = 2 * time.Minute

	// sweepInterval is how often partitions that rest are read all the same. It
	// bounds how late a follower hears of what rouses none, such as retention.
	sweepInterval = 10 * time.Second
)

// Request is the part of a Fetch request that concerns its session.
type Request struct {
	SessionID, Epoch int32
	Owner            auth.Principal // to anyone else, a session does not exist
	Follower         bool
	ByID             bool // topics are named by id
	Partitions       []Partition
	Forgotten        []Key
}

// Round is one fetch, between Begin and Finish.
type Round struct {
	// SessionID goes in the reply. It is 0 if there is no session.
	SessionID int32
	// Partitions are to be read, in this order. None occurs twice.
	Partitions []Partition
	// Watch is set in a follower's session, where partitions without news may
	// rest. Those are left out of Partitions.
	Watch *partition.Watch

	session *session
	epoch   int32 // the session's nextEpoch when the round began
}

// Cache holds one broker's sessions.
type Cache struct {
	slots, maxPartitions int

	mu         sync.Mutex
	sessions   map[int32]*session
	partitions int
}

// NewCache returns a Cache for at most slots sessions, which together hold at
// most maxPartitions.
func NewCache(slots, maxPartitions int) *Cache {
	return &Cache{slots: slots, maxPartitions: maxPartitions, sessions: make(map[int32]*session)}
}

// Begin says what a request asks for, and reuses r.Partitions to do so. An error
// is for the top level of the reply.
func (c *Cache) Begin(r Request) (Round, error) {
	if r.Epoch != InitialEpoch && r.Epoch != FinalEpoch {
		return c.resume(r)
	}
	partitions := withoutRepeats(r.Partitions)
	if r.SessionID == 0 && r.Epoch == FinalEpoch {
		return Round{Partitions: partitions}, nil
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if previous := c.sessions[r.SessionID]; previous != nil && previous.owner == r.Owner {
		c.remove(previous)
	}
	now := time.Now()
	if r.Epoch == FinalEpoch || !cacheable(partitions) || !c.makeRoom(r.Follower, len(partitions), now) {
		return Round{Partitions: partitions}, nil
	}
	s := &session{
		id: c.unusedID(), nextEpoch: 1, owner: r.Owner, follower: r.Follower, byID: r.ByID,
		created: now, used: now, swept: now, byKey: make(map[Key]*entry, len(partitions)),
	}
	if r.Follower && r.ByID {
		s.watch = new(partition.Watch)
	}
	s.update(partitions, nil)
	c.sessions[s.id] = s
	c.partitions += s.size()
	return Round{SessionID: s.id, Partitions: partitions, Watch: s.watch, session: s, epoch: s.nextEpoch}, nil
}

func (c *Cache) resume(r Request) (Round, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.sessions[r.SessionID]
	switch {
	case s == nil || s.owner != r.Owner || s.follower != r.Follower:
		return Round{}, kerr.FetchSessionIDNotFound
	case s.nextEpoch != r.Epoch:
		return Round{}, kerr.InvalidFetchSessionEpoch
	case s.byID != r.ByID:
		return Round{}, kerr.FetchSessionTopicIDError
	}

	// Even if the session ends here: a round that still waits no longer matches its order.
	s.nextEpoch = s.nextEpoch%math.MaxInt32 + 1
	before := s.size()
	s.update(r.Partitions, r.Forgotten)
	c.partitions += s.size() - before
	switch {
	case c.partitions > c.maxPartitions || !cacheable(r.Partitions):
		c.remove(s)
		return Round{}, kerr.FetchSessionIDNotFound
	case s.size() == 0:
		c.remove(s)
		return Round{Partitions: withoutRepeats(r.Partitions)}, nil // Any that it both names and forgets.
	}
	s.used = time.Now()
	s.beginRound(s.used)
	return Round{SessionID: s.id, Partitions: s.appendPartitions(r.Partitions[:0]), Watch: s.watch, session: s, epoch: s.nextEpoch}, nil
}

// Extend adds to the round's partitions those that were roused since it began.
func (c *Cache) Extend(round *Round) {
	if round.Watch == nil || !round.Watch.HasNews() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := round.session; s.nextEpoch == round.epoch {
		s.wakeRoused()
		round.Partitions = s.appendPartitions(round.Partitions)
	}
}

// Finish takes one outcome for each of the round's partitions, and marks those
// to omit. An error is for the top level of the reply.
func (c *Cache) Finish(round Round, outcomes []Outcome) error {
	if round.session == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if round.session.nextEpoch != round.epoch {
		return kerr.InvalidFetchSessionEpoch // A later request has overtaken this one.
	}
	round.session.record(outcomes)
	return nil
}

func (c *Cache) remove(s *session) {
	delete(c.sessions, s.id)
	c.partitions -= s.size()
}

// unusedID is random so that an id from before a restart finds no session.
func (c *Cache) unusedID() int32 {
	for {
		if id := rand.Int32(); id != 0 && c.sessions[id] == nil {
			return id
		}
	}
}

func cacheable(partitions []Partition) bool {
	for i := range partitions {
		if len(partitions[i].Topic.Name) > maxTopicNameBytes {
			return false
		}
	}
	return true
}

// withoutRepeats keeps each partition's first place and last values, in place.
func withoutRepeats(partitions []Partition) []Partition {
	if len(partitions) < 2 {
		return partitions
	}
	places := make(map[Key]int, len(partitions))
	unique := partitions[:0]
	for _, p := range partitions {
		if at, seen := places[p.Key]; seen {
			unique[at] = p
			continue
		}
		places[p.Key] = len(unique)
		unique = append(unique, p)
	}
	return unique
}
