package main

import (
	"context"
	"testing"
	"time"
)

func TestAWarmUpEndsWithTheCompilersOrItsTime(t *testing.T) {
	for limit, want := range map[time.Duration]float64{time.Hour: 0.04, 0: 0.5} {
		shares := []float64{0.5, 0.2, 0.04, 0.01}
		got, err := repeatUntilWarm(limit, func() (share float64, _ error) {
			share, shares = shares[0], shares[1:]
			return share, nil
		})
		if got != want || err != nil {
			t.Errorf("within %v it ended at %v, with error %v, want %v", limit, got, err, want)
		}
	}
}

func TestATurnThatSitsOutAddsNoFigures(t *testing.T) {
	one := func(context.Context) ([]float64, error) { return []float64{1}, nil }
	got, err := interleave(t.Context(), 0, one, firstTurns(2, one))
	if err != nil || len(got[0][0]) != rounds || len(got[1][0]) != 2 {
		t.Errorf("got %v, with error %v", got, err)
	}
}
