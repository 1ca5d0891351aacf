package peer

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestBackoffDoublesUpToItsMaximumUntilReset(t *testing.T) {
	b := Backoff{Max: 10 * time.Millisecond}
	got := []time.Duration{b.Next(), b.Next(), b.Next(), b.Next(), b.Next()}
	b.Reset()
	got = append(got, b.Next())
	const ms = time.Millisecond
	if want := []time.Duration{2 * ms, 4 * ms, 8 * ms, 10 * ms, 10 * ms, 2 * ms}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestBackoffWaitsUnlessTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began := Backoff{Max: time.Second}, time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), firstRetry+time.Millisecond)
		defer cancel()
		if err := b.Wait(ctx); err != nil || time.Since(began) != firstRetry {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
		if err := b.Wait(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(began) != firstRetry+time.Millisecond {
			t.Errorf("got %v after %v", err, time.Since(began))
		}
	})
}
