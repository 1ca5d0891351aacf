package allowance

import (
	"testing"
	"time"
)

func TestAConnectionPastItsShareGetsNothingUntilItLeavesOff(t *testing.T) {
	pool, other := &Pool{Max: 10 * shares}, &Pool{Max: 10 * shares}
	tab, now := TabOf(WithTab(t.Context())), time.Unix(0, 0)
	for i, step := range []struct {
		after time.Duration
		pool  *Pool
		cost  int64
		want  bool
	}{
		{0, pool, 10, true},
		{period, pool, 10, true}, // A steady pace is fine for ever.
		{0, pool, 1000, true},    // So is one large request.
		{0, other, 1, true},
		{period - 1, pool, 1, false},
		{period - 1, pool, 1, false},
		{period, pool, 1, true},
	} {
		if now = now.Add(step.after); tab.Charge(step.pool, step.cost, now) != step.want {
			t.Errorf("step %d: want %t", i, step.want)
		}
	}
}
