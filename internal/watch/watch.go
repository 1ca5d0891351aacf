// Package watch publishes the latest value of something to any number of
// goroutines. Watchers may miss intermediate values, never the last.
package watch

import (
	"context"
	"sync/atomic"
)

// Value holds an immutable snapshot. Loads take no lock.
type Value[T any] struct {
	current atomic.Pointer[version[T]]
}

type version[T any] struct {
	value    T
	replaced chan struct{}
}

// New returns a Value that holds initial.
func New[T any](initial T) *Value[T] {
	v := new(Value[T])
	v.current.Store(&version[T]{value: initial, replaced: make(chan struct{})})
	return v
}

// Load returns the latest value.
func (v *Value[T]) Load() T { return v.current.Load().value }

// Store replaces the value and wakes its watchers.
func (v *Value[T]) Store(value T) {
	close(v.current.Swap(&version[T]{value: value, replaced: make(chan struct{})}).replaced)
}

// Watch returns the latest value, and a channel that closes once it is replaced.
func (v *Value[T]) Watch() (T, <-chan struct{}) {
	current := v.current.Load()
	return current.value, current.replaced
}

// Await returns the first value that satisfies ready. If ctx ends first, it
// returns the last value seen and ctx's error.
func (v *Value[T]) Await(ctx context.Context, ready func(T) bool) (T, error) {
	for {
		value, replaced := v.Watch()
		if ready(value) {
			return value, nil
		}
		select {
		case <-replaced:
		case <-ctx.Done():
			return value, ctx.Err()
		}
	}
}
