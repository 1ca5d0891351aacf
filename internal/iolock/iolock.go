// Package iolock provides the lock to hold across disk or network I/O.
//
// It is a one-slot channel because testing/synctest's clock stands still while
// any goroutine waits for a sync.Mutex, so a simulated slow disk under such a
// mutex would stop the whole test.
package iolock

import "context"

// Mutex is a mutual exclusion lock. Make one with New.
type Mutex chan struct{}

// New returns an unlocked Mutex.
func New() Mutex { return make(Mutex, 1) }

// Lock waits for the lock and takes it.
func (m Mutex) Lock() { m <- struct{}{} }

// TryLock takes the lock if it is free, and reports whether it was.
func (m Mutex) TryLock() bool {
	select {
	case m <- struct{}{}:
		return true
	default:
		return false
	}
}

// LockContext is Lock, but gives up with ctx's error when ctx ends.
func (m Mutex) LockContext(ctx context.Context) error {
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Unlock releases the lock.
func (m Mutex) Unlock() { <-m }
