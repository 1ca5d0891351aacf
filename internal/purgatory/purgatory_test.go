package purgatory

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type tryFunc func(int) bool

func (f tryFunc) Try(index int) bool { return f(index) }

func never(int) bool { return false }

func wantEmpty(t *testing.T, p *Purgatory, keys ...*Key) {
	t.Helper()
	if p.Size() != 0 {
		t.Errorf("%d operations are still parked", p.Size())
	}
	for i, key := range keys {
		if key.first != nil {
			t.Errorf("key %d is still watched", i)
		}
	}
}

func TestAnOperationThatIsReadyIsNeverParked(t *testing.T) {
	p, key := New(), new(Key)
	if p.Park(tryFunc(func(int) bool { return true }), []*Key{nil, key}, time.Hour) != nil {
		t.Error("it was parked")
	}
	wantEmpty(t, p, key)
}

func TestAChangeJustBeforeTheWatchIsNotLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, key, tries := New(), new(Key), 0
		w := p.Park(tryFunc(func(int) bool { tries++; return tries > 1 }), []*Key{key}, time.Hour)
		if got := w.Wait(t.Context()); got != Satisfied {
			t.Errorf("outcome %d", got)
		}
		wantEmpty(t, p, key)
	})
}

func TestAnyOfItsKeysEndsAnOperation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, a, b := New(), new(Key), new(Key)
		var changed [2]bool
		w := p.Park(tryFunc(func(i int) bool { return changed[i] }), []*Key{a, b}, time.Hour)
		changed[1] = true
		a.Check()
		if p.Size() != 1 || w.outcome != 0 {
			t.Fatal("an unchanged key ended it")
		}
		b.Check()
		if got := w.Wait(t.Context()); got != Satisfied {
			t.Errorf("outcome %d", got)
		}
		wantEmpty(t, p, a, b)
	})
}

func TestTimeRunsFromParkingNotFromWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, key, start := New(), new(Key), time.Now()
		w := p.Park(tryFunc(never), []*Key{key}, time.Minute)
		time.Sleep(20 * time.Second)
		if got := w.Wait(t.Context()); got != Expired || time.Since(start) != time.Minute {
			t.Errorf("outcome %d after %v", got, time.Since(start))
		}
		wantEmpty(t, p, key)
	})
}

func TestCancellingAndClosingAbandonAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, key, start := New(), new(Key), time.Now()
		first := p.Park(tryFunc(never), []*Key{key}, time.Hour)
		second := p.Park(tryFunc(never), []*Key{key}, time.Hour)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		cancelled := first.Wait(ctx)
		p.Close()
		if closed := second.Wait(t.Context()); cancelled != Abandoned || closed != Abandoned || time.Since(start) != 0 {
			t.Errorf("outcomes %d and %d after %v", cancelled, closed, time.Since(start))
		}
		wantEmpty(t, p, key)
	})
}

func TestConditionAndExpiryTogetherEndAnOperationOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, a, b := New(), new(Key), new(Key)
		var ready atomic.Bool
		var waiters sync.WaitGroup
		for range 500 {
			endings := 0
			w := p.Park(tryFunc(func(int) bool {
				if ready.Load() {
					endings++
				}
				return endings > 0
			}), []*Key{a, b}, time.Second)
			waiters.Go(func() {
				if outcome := w.Wait(t.Context()); endings > 1 || (outcome == Satisfied) != (endings == 1) {
					t.Errorf("outcome %d after %d successful tries", outcome, endings)
				}
			})
		}
		for _, key := range []*Key{a, b} {
			waiters.Go(func() { time.Sleep(time.Second); ready.Store(true); key.Check() })
		}
		waiters.Wait()
		wantEmpty(t, p, a, b)
	})
}
