package page

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/traffic"
)

func TestViewersShareOneGatheringAndOnlyTheFirstWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all sync.WaitGroup
		var gatherings atomic.Int32
		s := newShared[int32](t.Context(), &all)
		look := func(want int32, wait time.Duration) {
			began := time.Now()
			got, _, err := s.get(t.Context(), "", func(context.Context) int32 {
				time.Sleep(time.Second)
				return gatherings.Add(1)
			})
			if got != want || err != nil || time.Since(began) != wait {
				t.Errorf("got gathering %d (%v) after %v, want %d after %v", got, err, time.Since(began), want, wait)
			}
		}
		for range 50 {
			all.Go(func() { look(1, time.Second) })
		}
		all.Wait()
		time.Sleep(freshFor + time.Second)
		look(1, 0)
		all.Wait()
		look(2, 0)

		time.Sleep(time.Hour)
		look(3, time.Second)
	})
}

func TestQuestionsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newShared[int](t.Context(), new(sync.WaitGroup))
		ask := func(question int) error {
			_, _, err := s.get(t.Context(), strconv.Itoa(question), func(context.Context) int { return 0 })
			return err
		}
		for question := range maxQuestions + 1 {
			if err := ask(question); errors.Is(err, errBusy) != (question == maxQuestions) {
				t.Errorf("question %d: %v", question, err)
			}
		}
		time.Sleep(usableFor + time.Second)
		if err := ask(maxQuestions); err != nil {
			t.Error(err)
		}
	})
}

func TestASilentBrokerKeepsItsPastInTheChart(t *testing.T) {
	now := time.Now()
	hs := histories{
		1: {[]traffic.Flow{{BytesIn: 1}, {BytesIn: 2}, {BytesIn: 3}}, now},
		2: {[]traffic.Flow{{BytesIn: 10}, {BytesIn: 20}}, now.Add(-2 * traffic.Step)},
		3: {[]traffic.Flow{{BytesIn: 100}}, now.Add(-time.Hour)},
	}
	want := []traffic.Flow{{BytesIn: 10}, {BytesIn: 21}, {BytesIn: 2}, {BytesIn: 3}}
	if got := hs.sum(now); !slices.Equal(got, want) || len(hs) != 2 {
		t.Errorf("got %v from %d histories, want %v from 2", got, len(hs), want)
	}
}
