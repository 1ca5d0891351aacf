// Package wait has the ways in which background goroutines wait: for a time, in
// a rhythm, or for news. Every one ends with its context.
package wait

import (
	"context"
	"time"
)

// Sleep pauses for d, or until ctx ends. It reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// Every calls do after each interval, until ctx ends. Calls never overlap, and
// an interval below a millisecond counts as one.
func Every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(max(interval, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}

// Signal tells one goroutine that it should look again. Those raised before it
// looks count as one, and none is lost. Make one with NewSignal.
type Signal chan struct{}

// NewSignal returns a Signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never blocks, so it may be called under a lock.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Await takes the signal once it is raised. It reports false if ctx ends first.
func (s Signal) Await(ctx context.Context) bool {
	select {
	case <-s:
		return true
	case <-ctx.Done():
		return false
	}
}
