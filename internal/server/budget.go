package server

import (
	"context"
	"slices"
	"sync"
)

// budget is the node's memory for clients' frames. A quarter is kept for frames
// without records, so that producers cannot crowd out fetches and metadata.
type budget struct {
	bulk, control *share
}

func newBudget(bytes int64) budget {
	if bytes <= 0 {
		bytes = defaultQueuedRequestBytes
	}
	reserved := max(bytes/4, 1)
	return budget{bulk: &share{free: max(bytes-reserved, 1)}, control: &share{free: reserved}}
}

// share lends bytes, first come first served. While anything is free it grants
// any amount, so a large frame is never starved by small ones, and the limit is
// passed by at most one frame. A nil share is unlimited.
type share struct {
	mu      sync.Mutex
	free    int64
	waiters []*borrower // empty while free is positive
}

type borrower struct {
	bytes   int64
	granted chan struct{}
}

// tryTake takes bytes if that needs no wait.
func (s *share) tryTake(bytes int) bool {
	if s == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free <= 0 {
		return false
	}
	s.free -= int64(bytes)
	return true
}

// take waits its turn for bytes. On an error it has taken nothing.
func (s *share) take(ctx context.Context, bytes int) error {
	waiter := &borrower{bytes: int64(bytes), granted: make(chan struct{})}
	s.mu.Lock()
	s.waiters = append(s.waiters, waiter)
	s.grant()
	s.mu.Unlock()

	select {
	case <-waiter.granted:
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	at := slices.Index(s.waiters, waiter)
	if at < 0 {
		return nil
	}
	s.waiters = slices.Delete(s.waiters, at, at+1)
	return ctx.Err()
}

// charge counts bytes that are in memory already.
func (s *share) charge(bytes int) { s.give(-bytes) }

func (s *share) give(bytes int) {
	if s == nil || bytes == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free += int64(bytes)
	s.grant()
}

func (s *share) grant() {
	for s.free > 0 && len(s.waiters) > 0 {
		next := s.waiters[0]
		s.waiters = s.waiters[1:]
		s.free -= next.bytes
		close(next.granted)
	}
}
