package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Peek shows each loaded machine to look, side by side, and passes over those
// that are still busy when ctx ends. It waits for no commit, so what look sees
// is fit for monitoring only.
func (r *Runtime[M]) Peek(ctx context.Context, look func(M)) {
	r.mu.Lock()
	shards := slices.Collect(maps.Values(r.shards))
	r.mu.Unlock()
	var looks sync.WaitGroup
	for _, s := range shards {
		looks.Go(func() {
			if s.turn.LockContext(ctx) != nil {
				return
			}
			defer s.turn.Unlock()
			if s.driver != nil && s.ctx.Err() == nil && s.driver.Broken() == nil {
				look(s.machine)
			}
		})
	}
	looks.Wait()
}
