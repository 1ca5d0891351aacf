package metrics

import (
	"testing"
	"time"
	"unicode/utf8"
)

func TestLabelsAreTextAndStayDistinct(t *testing.T) {
	for _, plain := range []string{"", "billing", `<b>"é"</b>`, "two\nlines", `a\b`, "\ufffd"} {
		if got := Label(plain); got != plain {
			t.Errorf("%q became %q", plain, got)
		}
	}
	pieces := []string{"", "\xff", "\xc3", "\xa9", `\`, "x", "ff", "5c", "\x1b", "1b"}
	sources := map[string]string{}
	var try func(text string, more int)
	try = func(text string, more int) {
		label := Label(text)
		if other, seen := sources[label]; seen && other != text || !utf8.ValidString(label) {
			t.Fatalf("%q and %q became %q", text, other, label)
		}
		sources[label] = text
		for i := 0; more > 0 && i < len(pieces); i++ {
			try(text+pieces[i], more-1)
		}
	}
	try("", 4)
}

func TestAHistogramCountsUpToEachBound(t *testing.T) {
	var timer Timer
	for _, took := range []time.Duration{0, time.Millisecond, time.Millisecond + 1, 30 * time.Second, time.Hour} {
		timer.Observe(took)
	}
	var times Times
	times.Add(&timer)
	for limit, want := range map[float64]uint64{.0001: 1, .001: 2, .0025: 3, 10: 3, 30: 4} {
		if got := times.Histogram()[limit]; got != want {
			t.Errorf("%d took at most %v s, want %d", got, limit, want)
		}
	}
	if times.Count() != 5 || times.Seconds < 3630.0019 || times.Seconds > 3630.0021 {
		t.Errorf("%d took %v s", times.Count(), times.Seconds)
	}
}

func TestQuantilesForgetWhatIsOld(t *testing.T) {
	var (
		timer  Timer
		window Window
		now    = time.Now()
	)
	want := func(q, least, most float64) {
		t.Helper()
		var times Times
		times.Add(&timer)
		if got := window.Quantiles(times, now)[q]; got < least || got > most {
			t.Errorf("quantile %v is %v ms, want %v to %v", q, got, least, most)
		}
	}
	for range 90 {
		timer.Observe(1200 * time.Microsecond)
	}
	for range 10 {
		timer.Observe(450 * time.Millisecond)
	}
	want(.5, 1, 1.5)
	want(.99, 400, 500)
	now = now.Add(windowLength)
	timer.Observe(6 * time.Millisecond)
	want(.99, 5, 7.5)
	now = now.Add(windowLength)
	want(.99, 0, 0)
}
