package peer

import (
	"context"
	"time"

	"highwater/internal/wait"
)

// Backoff paces retries: the first comes quickly, and each next one twice as
// late, up to Max.
type Backoff struct {
	Max  time.Duration
	next time.Duration
}

const firstRetry = 2 * time.Millisecond

// Wait pauses before the next try, and returns ctx's error if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) error {
	wait.Sleep(ctx, b.Next())
	return ctx.Err()
}

// Next returns the next pause, for callers that keep their own timer.
func (b *Backoff) Next() time.Duration {
	b.next = max(min(2*b.next, b.Max), firstRetry)
	return b.next
}

// Reset notes a success.
func (b *Backoff) Reset() { b.next = 0 }
