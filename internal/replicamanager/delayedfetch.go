package replicamanager

import (
	"context"

	"highwater/internal/purgatory"
)

// delayedFetch waits until enough bytes are ready, or a role changes.
type delayedFetch struct {
	manager *Manager
	params  FetchParams
	reads   []Read
	ready   int64
	waiter  *purgatory.Waiter
}

// Try implements purgatory.Operation.
func (d *delayedFetch) Try(i int) bool {
	if i == len(d.reads) {
		return d.params.Watch.HasNews()
	}
	r := &d.reads[i]
	ready, readAgain := r.replica.Since(r.mark)
	if r.heldBack {
		return readAgain && !r.replica.Status().Leading
	}
	// The first batch is sent whatever its size, so a limit of 0 still counts.
	ready = min(ready, max(int64(r.MaxBytes), 1))
	d.ready += ready - r.ready
	r.ready = ready
	return readAgain || d.ready >= int64(d.params.MinBytes)
}

// Satisfied implements Pending.
func (d *delayedFetch) Satisfied() bool { return d.waiter.Satisfied() }

// Await implements Pending.
func (d *delayedFetch) Await(ctx context.Context) {
	d.waiter.Wait(ctx)
	if ctx.Err() != nil {
		d.manager.finishFetch(d.params, d.reads)
		return
	}
	d.readAgain()
}

func (d *delayedFetch) readAgain() {
	d.manager.readAll(d.params, d.reads, false)
	d.manager.finishFetch(d.params, d.reads)
}
