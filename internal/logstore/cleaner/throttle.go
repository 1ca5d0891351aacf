package cleaner

import (
	"context"
	"time"

	"highwater/internal/quota"
	"highwater/internal/wait"
)

// throttleSlack is how far work may run ahead of its rate, so that it does not
// sleep after every small batch.
const throttleSlack = 100 * time.Millisecond

// throttle holds all the cleaner's goroutines together to a rate.
type throttle struct{ quota.Bucket }

// spend waits until the rate allows that many more bytes, or ctx ends.
func (t *throttle) spend(ctx context.Context, bytes int) error {
	if debt := t.Charge(time.Now(), float64(bytes)); debt > throttleSlack {
		wait.Sleep(ctx, debt)
	}
	return ctx.Err()
}
