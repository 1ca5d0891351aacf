package main

import (
	"slices"
	"testing"
	"time"
)

func TestReceiptsMustNameEachOffsetOnce(t *testing.T) {
	first, second := time.Unix(1, 0), time.Unix(2, 0)
	dues, err := duesByOffset([]receipt{{8, first}, {7, second}}, 7)
	if err != nil || !slices.Equal(dues, []time.Time{second, first}) {
		t.Errorf("got %v, %v, want the times in the order of their offsets", dues, err)
	}
	for name, offset := range map[string]int64{"twice": 7, "after a gap": 9, "too early": 6} {
		if _, err := duesByOffset([]receipt{{7, first}, {offset, second}}, 7); err == nil {
			t.Errorf("an offset that was acknowledged %s went unnoticed", name)
		}
	}
}

func TestNearestRank(t *testing.T) {
	var sorted []time.Duration
	for i := range time.Duration(2000) {
		sorted = append(sorted, i+1)
	}
	for perMille, want := range map[int]time.Duration{500: 1000, 990: 1980, 999: 1998} {
		if got := nearestRank(sorted, perMille); got != want {
			t.Errorf("rank %d‰ of 1 to 2000 is %d, want %d", perMille, got, want)
		}
	}
}

func TestLateBeatsKeepTheirTimes(t *testing.T) {
	const count = 100
	dues := make(chan time.Time, count)
	if err := beat(t.Context(), 1e6, count, dues); err != nil { // faster than a timer can wake
		t.Fatal(err)
	}
	first := <-dues
	for i := range time.Duration(count - 1) {
		if got, want := (<-dues).Sub(first).Round(time.Microsecond), (i+1)*time.Microsecond; got != want {
			t.Fatalf("a beat was due %v after the first, want %v", got, want)
		}
	}
}
