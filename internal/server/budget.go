package server

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"highwater/internal/wait"
)

// budget is the memory that a node lends to its connections. Each use has its own
// share, so that none can crowd out another. A connection borrows for a frame
// before it borrows for decoding, and never waits for a share of replies.
type budget struct {
	bulk, control *share // clients' frames, with records and without
	nodes         *share // other nodes' frames
	decoded       *share // requests, from decoding until their replies are sent
	replies       *share // bytes that wait for their clients to read them
	nodeReplies   *share // and for other nodes

	pressure wait.Signal // raised when a share runs out
}

func newBudget(s Settings) budget {
	pressure := wait.NewSignal()
	of := func(limit limit, bytes int64) *share {
		return &share{limit: limit, size: bytes, pressure: pressure}
	}
	quarter := s.QueuedRequestBytes / 4
	return budget{
		bulk: of(limitQueued, 3*quarter), control: of(limitQueued, quarter), nodes: of(limitQueued, 2*quarter),
		decoded: of(limitQueued, 2*quarter), replies: of(limitUnread, s.UnreadReplyBytes), nodeReplies: of(limitUnread, s.UnreadReplyBytes),
		pressure: pressure,
	}
}

func (b budget) shares() []*share {
	return []*share{b.bulk, b.control, b.nodes, b.decoded, b.replies, b.nodeReplies}
}

// share lends bytes, to the smallest claim first. One loan at a time, the longest
// waiting, may grow outside the share. So loans that each need more to finish
// cannot deadlock, a large one is not starved, and the size is passed by at most
// one loan.
type share struct {
	limit    limit
	size     int64
	pressure wait.Signal

	lent atomic.Int64 // written under mu; without what is outside

	mu      sync.Mutex
	loans   []*loan // all that hold something
	waiters []*loan // by claim
	outside *loan
	tickets uint64
}

// loan is what a connection holds of a share, for one purpose. Its methods are
// for one goroutine at a time.
type loan struct {
	holder   *holder
	patience atomic.Int32 // see reclaim.go
	from     *share       // nil while nothing is held

	// Guarded by from.mu.
	bytes, inside int    // held, and how many of those count as lent
	place         int    // in from.loans
	wanted, claim int    // the size asked for now, and in the end
	ticket        uint64 // orders waiters by arrival
	granted       chan struct{}
	pace          pace
}

// ask raises the loan to bytes, on its way to claim. If that has to wait, it
// returns false, and await must follow.
func (l *loan) ask(s *share, bytes, claim int) bool {
	l.moveTo(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	l.wanted, l.claim = max(bytes, l.bytes), claim
	if s.outside == nil && !s.affords(l) {
		s.outside = l
	}
	if s.outside == l || s.affords(l) {
		s.lend(l)
		return true
	}
	s.tickets++
	l.ticket, l.granted = s.tickets, make(chan struct{})
	at, _ := slices.BinarySearchFunc(s.waiters, claim+1, func(w *loan, claim int) int { return cmp.Compare(w.claim, claim) })
	s.waiters = slices.Insert(s.waiters, at, l)
	s.pressure.Raise()
	return false
}

// await reports whether what was asked for came before ctx ended. If not, the
// loan keeps its place in line until it is repaid.
func (l *loan) await(ctx context.Context) bool {
	select {
	case <-l.granted:
		return true
	case <-ctx.Done():
		return false
	}
}

// charge raises the loan to bytes that are in memory already.
func (l *loan) charge(s *share, bytes int) {
	l.moveTo(s)
	s.mu.Lock()
	defer s.mu.Unlock()
	l.wanted = max(bytes, l.bytes)
	if s.lend(l); s.lent.Load() > s.size {
		s.pressure.Raise()
	}
}

func (l *loan) moveTo(s *share) {
	if l.from != s {
		l.repay()
		l.from = s
	}
}

// repay gives everything back. A nil loan holds nothing.
func (l *loan) repay() {
	if l == nil || l.from == nil {
		return
	}
	s := l.from
	l.from = nil
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.isWaiting() {
		s.waiters = slices.DeleteFunc(s.waiters, func(w *loan) bool { return w == l })
	}
	if l.bytes > 0 {
		last := s.loans[len(s.loans)-1]
		s.loans[l.place], last.place = last, l.place
		s.loans = slices.Delete(s.loans, len(s.loans)-1, len(s.loans))
	}
	if s.outside == l {
		s.outside = nil
	}
	s.lent.Add(-int64(l.inside))
	l.bytes, l.inside, l.wanted = 0, 0, 0
	s.serveWaiters()
}

// isOutside may be asked without the lock, once what was asked for is granted.
func (l *loan) isOutside() bool { return l.inside < l.bytes }

func (l *loan) isWaiting() bool { return l.wanted > l.bytes }

// affords keeps a quarter of the share for claims of an ordinary size.
func (s *share) affords(l *loan) bool {
	room := s.size
	if l.claim > ordinaryBytes {
		room -= s.size / 4
	}
	return l.wanted == l.bytes || s.lent.Load()+int64(l.wanted-l.bytes) <= room
}

func (s *share) lend(l *loan) {
	if l.bytes == 0 {
		l.place, s.loans = len(s.loans), append(s.loans, l)
	}
	if s.outside != l {
		s.lent.Add(int64(l.wanted - l.inside))
		l.inside = l.wanted
	}
	l.bytes, l.pace = l.wanted, pace{}
}

func (s *share) serveWaiters() {
	for len(s.waiters) > 0 {
		at := 0
		if !s.affords(s.waiters[0]) {
			if s.outside != nil {
				return
			}
			s.outside = slices.MinFunc(s.waiters, func(a, b *loan) int { return cmp.Compare(a.ticket, b.ticket) })
			at = slices.Index(s.waiters, s.outside)
		}
		s.lend(s.waiters[at])
		close(s.waiters[at].granted)
		s.waiters = slices.Delete(s.waiters, at, at+1)
	}
}
