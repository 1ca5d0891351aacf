// Package purgatory parks operations until a condition holds or time runs out.
//
// Each operation ends exactly once. Ending one only signals: the goroutine
// that waits for it builds the reply, so whoever changed the condition never
// does another request's work. A parked operation costs no goroutine or timer
// until it is waited for.
package purgatory

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Operation is something that waits for changes under several keys.
type Operation interface {
	// Try looks at what the operation's key at index guards, and reports
	// whether the whole operation can now end. Calls never overlap, and stop
	// once the operation has ended. It must not block or check a key.
	Try(index int) bool
}

// Outcome says why an operation ended.
type Outcome int8

// The ways to end.
const (
	Satisfied Outcome = iota + 1 // Try returned true
	Expired                      // its time ran out
	Abandoned                    // its context ended, or the purgatory closed
)

// Purgatory counts one kind of operation, and ends them all when closed.
type Purgatory struct {
	size      atomic.Int64
	closed    chan struct{}
	closeOnce sync.Once
}

// New returns an empty Purgatory.
func New() *Purgatory { return &Purgatory{closed: make(chan struct{})} }

// Size returns the number of parked operations.
func (p *Purgatory) Size() int { return int(p.size.Load()) }

// Close abandons every operation, present and future.
func (p *Purgatory) Close() { p.closeOnce.Do(func() { close(p.closed) }) }

// Park returns nil if op can end at once. Otherwise it returns a Waiter, whose
// Wait must be called exactly once. Nil keys are skipped.
func (p *Purgatory) Park(op Operation, keys []*Key, timeout time.Duration) *Waiter {
	for i, key := range keys {
		if key != nil && op.Try(i) {
			return nil
		}
	}
	w := &Waiter{
		purgatory: p,
		op:        op,
		deadline:  time.Now().Add(timeout),
		links:     make([]link, len(keys)),
		satisfied: make(chan struct{}),
	}
	p.size.Add(1)
	for i, key := range keys {
		if key == nil {
			continue
		}
		w.links[i] = link{key: key, waiter: w, index: i}
		key.add(&w.links[i])
		// A change between the first try and the watch would otherwise be lost.
		w.try(i)
	}
	return w
}

// Waiter is one parked operation.
type Waiter struct {
	purgatory *Purgatory
	op        Operation
	deadline  time.Time
	links     []link
	satisfied chan struct{}

	mu      sync.Mutex
	outcome Outcome // zero while parked
}

// Satisfied reports whether Wait would return at once, and with that outcome.
func (w *Waiter) Satisfied() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.outcome == Satisfied
}

// Wait blocks until the operation ends, and leaves nothing of it behind.
func (w *Waiter) Wait(ctx context.Context) Outcome {
	outcome := Satisfied
	if !w.Satisfied() {
		outcome = w.block(ctx)
	}
	w.mu.Lock()
	if w.outcome == 0 {
		w.outcome = outcome
	}
	outcome = w.outcome
	w.mu.Unlock()

	for i := range w.links {
		if l := &w.links[i]; l.key != nil {
			l.key.remove(l)
		}
	}
	w.purgatory.size.Add(-1)
	return outcome
}

func (w *Waiter) block(ctx context.Context) Outcome {
	timer := time.NewTimer(time.Until(w.deadline))
	defer timer.Stop()
	select {
	case <-w.satisfied:
		return Satisfied
	case <-timer.C:
		return Expired
	case <-ctx.Done():
	case <-w.purgatory.closed:
	}
	return Abandoned
}

func (w *Waiter) try(index int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.outcome == 0 && w.op.Try(index) {
		w.outcome = Satisfied
		close(w.satisfied)
	}
}
