package server

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"highwater/internal/wait"
)

// A slow client is left alone while there is memory for everyone. While a share
// has run out, its loans are looked at once a round. One whose connection has not
// moved a part of its size, or paceBytes, since the last round is behind, and after
// as many such rounds as its patience, its connection may be closed.
const (
	round     = time.Second
	paceParts = 8
	paceBytes = 1 << 20
)

// A loan's patience depends on what it waits for.
const (
	forUs      = 0 // the request is being served, which is never held against it
	forPeer    = 1 // to send or to read
	forOutcome = 5 // of a request that is parked, or for its turn
)

// holder is a connection, as its loans know it.
type holder struct {
	moved atomic.Int64 // bytes received and sent
	evict context.CancelCauseFunc
}

// pace is what the rounds have seen of a loan since it last grew.
type pace struct {
	patience int32 // at the last round; forUs before the first
	moved    int64
	behind   int32 // rounds in a row
}

// reclaim runs until the server closes.
func (s *Server) reclaim() {
	for s.budget.pressure.Await(s.ctx) {
		for _, share := range s.budget.shares() {
			share.reclaim()
		}
		wait.Sleep(s.ctx, round)
	}
}

// reclaim evicts holders that are behind, the largest first, until what they
// hold covers the shortfall.
func (s *share) reclaim() {
	s.mu.Lock()
	defer s.mu.Unlock()
	var shortfall int64
	for _, waiter := range s.waiters {
		shortfall += int64(waiter.wanted - waiter.bytes)
	}
	shortfall += max(s.lent.Load()-s.size, 0)
	if shortfall == 0 {
		return
	}
	s.pressure.Raise() // For the next round.

	behind := s.overdue()
	slices.SortFunc(behind, func(a, b *loan) int { return cmp.Compare(b.bytes, a.bytes) })
	for _, l := range behind {
		l.holder.evict(s.limit.refuse("it held %d bytes and made too little progress while memory was short", l.bytes))
		if shortfall -= int64(l.bytes); shortfall <= 0 {
			return
		}
	}
}

// overdue counts a round. A large claim that waits for its turn is in no ordinary
// one's way, so only the rounds in which the line is stuck count against it.
func (s *share) overdue() (behind []*loan) {
	stuck := s.outside != nil && s.outside.isOverdue()
	if stuck {
		behind = append(behind, s.outside)
	}
	for _, l := range s.loans {
		excused := !stuck && l.isWaiting() && l.claim > ordinaryBytes
		if l != s.outside && !excused && l.isOverdue() {
			behind = append(behind, l)
		}
	}
	return behind
}

// isOverdue counts a round. Time spent on one kind of wait is not held against the next.
func (l *loan) isOverdue() bool {
	moved, patience := l.holder.moved.Load(), l.patience.Load()
	if l.pace.patience == patience && patience != forUs && moved-l.pace.moved < int64(min(l.bytes/paceParts, paceBytes)) {
		l.pace.behind++
	} else {
		l.pace.behind = 0
	}
	l.pace.patience, l.pace.moved = patience, moved
	return l.pace.behind >= max(patience, 1)
}
