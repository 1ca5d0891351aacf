package server

import (
	"sync/atomic"
	"time"

	"highwater/internal/wait"
)

// Mute keeps a connection's next request waiting. Replies still leave.
type Mute struct {
	until atomic.Pointer[time.Time] // nil if it was never muted
}

// Until mutes the connection until at least that time. Any goroutine may call
// it, and on a nil Mute it does nothing.
func (m *Mute) Until(end time.Time) {
	for m != nil {
		old := m.until.Load()
		if old != nil && !end.After(*old) || m.until.CompareAndSwap(old, &end) {
			return
		}
	}
}

func (m *Mute) left() time.Duration {
	if end := m.until.Load(); end != nil {
		return time.Until(*end)
	}
	return 0
}

// heldWithin tells a client that was told to be silent from an idle one.
func (m *Mute) heldWithin(period time.Duration) bool {
	end := m.until.Load()
	return end != nil && time.Since(*end) < period
}

// awaitUnmuted returns early at a hang-up, after which the requests that have
// arrived are served without delay.
func (c *conn) awaitUnmuted() error {
	for left := c.call.Mute.left(); left > 0 && c.ctx.Err() == nil; left = c.call.Mute.left() {
		c.in.loan.repay() // Or throttled clients could hold up all others.
		c.watching(func() { wait.Sleep(c.ctx, left) })
		if c.alive.Err() != nil {
			return errEnded
		}
	}
	return nil
}
