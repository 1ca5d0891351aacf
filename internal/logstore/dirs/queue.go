package dirs

import (
	"context"
	"sync"

	"highwater/internal/wait"
)

// queue is a set of work for one goroutine. Adding never blocks, and an item
// that is waiting already is not added again.
type queue[T comparable] struct {
	wake wait.Signal

	mu      sync.Mutex
	waiting map[T]struct{}
}

func newQueue[T comparable]() *queue[T] {
	return &queue[T]{wake: wait.NewSignal(), waiting: map[T]struct{}{}}
}

func (q *queue[T]) add(items ...T) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, item := range items {
		q.waiting[item] = struct{}{}
	}
	q.wake.Raise()
}

// serve calls do for each item until ctx ends, and abandons the rest.
func (q *queue[T]) serve(ctx context.Context, do func(T)) {
	for q.wake.Await(ctx) {
		q.mu.Lock()
		items := q.waiting
		q.waiting = map[T]struct{}{}
		q.mu.Unlock()
		for item := range items {
			if ctx.Err() == nil {
				do(item)
			}
		}
	}
}
