package metrics

import (
	"math"
	"slices"
	"sync/atomic"
	"time"
)

// bounds are the upper ends of a Timer's buckets: eight to a decade, from 10 µs
// to 750 s. A last bucket has no end.
var bounds = func() (all [64]time.Duration) {
	steps := [...]time.Duration{10, 15, 20, 25, 30, 40, 50, 75}
	for i, unit := 0, time.Microsecond; i < len(all); i, unit = i+len(steps), unit*10 {
		for j, step := range steps {
			all[i+j] = step * unit
		}
	}
	return all
}()

// published are the bounds, in seconds, that a histogram shows.
var published = []float64{.0001, .00025, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 30}

// quantiles are those that the JMX exporter shows.
var quantiles = []float64{.5, .75, .95, .98, .99, .999}

// Timer counts durations, at two atomic additions each. Its zero value is ready.
type Timer struct {
	sum     atomic.Int64 // in units of sumUnit
	buckets [len(bounds) + 1]atomic.Uint64
}

// In nanoseconds, the waits of ten thousand idle fetches would overflow in ten days.
const sumUnit = time.Microsecond

// Observe counts one duration.
func (t *Timer) Observe(took time.Duration) {
	i, _ := slices.BinarySearch(bounds[:], took)
	t.buckets[i].Add(1)
	t.sum.Add(int64((took + sumUnit/2) / sumUnit))
}

// Times is what some Timers have counted.
type Times struct {
	Seconds float64
	buckets [len(bounds) + 1]uint64
}

// Add adds all that timer has counted.
func (t *Times) Add(timer *Timer) {
	t.Seconds += float64(timer.sum.Load()) * sumUnit.Seconds()
	for i := range t.buckets {
		t.buckets[i] += timer.buckets[i].Load()
	}
}

// Count returns how many durations there were.
func (t *Times) Count() (count uint64) {
	for _, n := range t.buckets {
		count += n
	}
	return count
}

// Histogram returns how many were at most each of some bounds, in seconds.
func (t *Times) Histogram() map[float64]uint64 {
	cumulative := make(map[float64]uint64, len(published))
	count, next := uint64(0), 0
	for _, limit := range published {
		for ; bounds[next] <= time.Duration(math.Round(limit*float64(time.Second))); next++ {
			count += t.buckets[next]
		}
		cumulative[limit] = count
	}
	return cumulative
}

// quantile estimates in milliseconds. Without any durations it is 0, as in Kafka.
func (t *Times) quantile(q float64) float64 {
	rank, lower := q*float64(t.Count()), time.Duration(0)
	for i, upper := range bounds {
		if rank == 0 {
			break
		}
		n := float64(t.buckets[i])
		if rank <= n {
			return (float64(lower) + float64(upper-lower)*rank/n) / float64(time.Millisecond)
		}
		rank, lower = rank-n, upper
	}
	return float64(lower) / float64(time.Millisecond)
}

// windowLength is the least time that quantiles cover.
const windowLength = time.Minute

// Window finds the recent part of ever growing Times. It moves only when it is
// read, so it costs nothing between scrapes.
type Window struct {
	start, next Times
	nextAt      time.Time
}

// Quantiles estimates the usual ones, in milliseconds, of what total has gained
// since a call that lies at least windowLength back.
func (w *Window) Quantiles(total Times, now time.Time) map[float64]float64 {
	if now.Sub(w.nextAt) >= windowLength {
		w.start, w.next, w.nextAt = w.next, total, now
	}
	for i, n := range w.start.buckets {
		total.buckets[i] -= n
	}
	estimates := make(map[float64]float64, len(quantiles))
	for _, q := range quantiles {
		estimates[q] = total.quantile(q)
	}
	return estimates
}
