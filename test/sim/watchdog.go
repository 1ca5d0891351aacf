package sim

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// watchdog ends the process if fake time stands still, which it does while any
// goroutine spins or waits for a sync.Mutex.
type watchdog struct{ seconds atomic.Int64 }

// tick runs on fake time.
func (w *watchdog) tick(ctx context.Context) {
	for {
		select {
		case <-time.After(time.Second):
			w.seconds.Add(1)
		case <-ctx.Done():
			return
		}
	}
}

// watch runs on real time.
func (w *watchdog) watch(ctx context.Context, seed uint64, patience time.Duration) {
	for {
		before := w.seconds.Load()
		select {
		case <-time.After(patience):
		case <-ctx.Done():
			return
		}
		if w.seconds.Load() == before {
			debug.SetTraceback("all")
			panic(fmt.Sprintf("seed %d: fake time stands still after %d s; look for a goroutine of the bubble that is not marked durable", seed, before))
		}
	}
}
