package cleaner

import (
	"context"
	"sync"
	"time"
)

// throttleSlack is how far work may run ahead of its rate, so that it does not
// sleep after every small batch.
const throttleSlack = 100 * time.Millisecond

// throttle holds all the cleaner's goroutines together to a rate.
type throttle struct {
	bytesPerSecond float64 // 0 for no limit

	mu     sync.Mutex
	paidAt time.Time // when the bytes so far will have been within the rate
}

// spend waits until the rate allows that many more bytes, or ctx ends.
func (t *throttle) spend(ctx context.Context, bytes int) error {
	if t.bytesPerSecond == 0 {
		return ctx.Err()
	}
	t.mu.Lock()
	now := time.Now()
	if t.paidAt.Before(now) {
		t.paidAt = now
	}
	t.paidAt = t.paidAt.Add(time.Duration(float64(bytes) / t.bytesPerSecond * float64(time.Second)))
	debt := t.paidAt.Sub(now)
	t.mu.Unlock()
	if debt > throttleSlack {
		return sleep(ctx, debt)
	}
	return ctx.Err()
}

func sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
