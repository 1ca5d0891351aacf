package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

// within runs test with a context that ends after 3.5 s.
func within(t *testing.T, test func(*testing.T, context.Context)) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		test(t, ctx)
	})
}

func TestSleepEndsWithItsTimeOrItsContext(t *testing.T) {
	within(t, func(t *testing.T, ctx context.Context) {
		began := time.Now()
		if alive := Sleep(ctx, time.Second); !alive || time.Since(began) != time.Second {
			t.Errorf("a short sleep gave %v after %s", alive, time.Since(began))
		}
		if alive := Sleep(ctx, time.Hour); alive || time.Since(began) != 3500*time.Millisecond {
			t.Errorf("a long sleep gave %v after %s", alive, time.Since(began))
		}
	})
}

func TestEveryKeepsItsRhythmUntilItsContextEnds(t *testing.T) {
	within(t, func(t *testing.T, ctx context.Context) {
		calls := 0
		if Every(ctx, time.Second, func() { calls++ }); calls != 3 {
			t.Errorf("%d calls, want 3", calls)
		}
	})
}

func TestSignalsThatAreRaisedTogetherCountAsOne(t *testing.T) {
	within(t, func(t *testing.T, ctx context.Context) {
		s := NewSignal()
		s.Raise()
		s.Raise()
		if first, second := s.Await(ctx), s.Await(ctx); !first || second {
			t.Errorf("two waits gave %v and %v", first, second)
		}
	})
}
