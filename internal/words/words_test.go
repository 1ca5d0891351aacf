package words

import (
	"math"
	"testing"
	"time"
)

func TestNumbersAreSpelledForPeople(t *testing.T) {
	for _, c := range [][2]string{
		{Count(0, "topic"), "0 topics"},
		{Count(1, "topic"), "1 topic"},
		{IDs(nil), ""},
		{IDs([]int32{3, 1, 2}), "3,1,2"},
		{Size(-1), ""},
		{Size(1023), "1023 B"},
		{Size(3 << 29), "1.5 GiB"},
		{Size(math.MaxInt64), "8.0 EiB"},
		{Span(-time.Second), "0s"},
		{Span(192400 * time.Millisecond), "3m12s"},
		{Span(61 * time.Minute), "1h1m"},
		{Span(53 * time.Hour), "2d5h"},
	} {
		if got, want := c[0], c[1]; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
