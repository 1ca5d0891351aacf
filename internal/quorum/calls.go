package quorum

import (
	"context"
	"fmt"
)

// spawn runs work until the quorum stops, and stops the quorum if work fails.
func (q *Quorum) spawn(work func(context.Context) error) {
	q.workers.Go(func() {
		err := work(q.ctx)
		if err == nil || q.ctx.Err() != nil {
			return
		}
		q.stop()
		select {
		case q.failed <- err:
		default:
		}
	})
}

// post queues f for the driver.
func (q *Quorum) post(ctx context.Context, f func(*driver)) error {
	select {
	case q.calls <- f:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-q.ctx.Done():
		return errStopped
	}
}

// call runs f on the driver and returns its result.
func call[T any](ctx context.Context, q *Quorum, f func(*driver) T) (result T, err error) {
	done := make(chan T, 1)
	if err := q.post(ctx, func(d *driver) { done <- f(d) }); err != nil {
		return result, err
	}
	select {
	case result = <-done:
		return result, nil
	case <-ctx.Done():
		return result, ctx.Err()
	case <-q.ctx.Done():
		return result, errStopped
	}
}

// contain turns a panic into an error. Raft and bbolt both panic when they
// meet a state that cannot be, and the operator is better served by one line.
func contain(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("inconsistent state: %v", cause)
		}
	}()
	return f()
}
