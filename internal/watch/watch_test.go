package watch

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAwaitSeesALaterValueOrGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := New(0)
		time.AfterFunc(time.Second, func() { v.Store(1); v.Store(2) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if got, err := v.Await(ctx, func(n int) bool { return n == 2 }); got != 2 || err != nil {
			t.Errorf("Await = %d, %v", got, err)
		}
		if got, err := v.Await(ctx, func(n int) bool { return n == 3 }); got != 2 || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Await = %d, %v", got, err)
		}
	})
}
