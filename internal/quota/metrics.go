package quota

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/metadata"
	"highwater/internal/metrics"
)

var (
	series          metrics.Set
	throttledSeries = series.Counter("highwater_throttled_requests_total", "Requests that were over a client quota.", "quota")
	waitsSeries     = series.Counter("highwater_throttle_seconds_total", "The waits that throttled requests were given.", "quota")
)

// waitCounts has an entry for every kind of quota from the start.
type waitCounts map[metadata.QuotaKind]*waitCount

type waitCount struct{ requests, micros atomic.Int64 }

func newWaitCounts() waitCounts {
	counts := waitCounts{}
	for _, kind := range metadata.QuotaKinds() {
		counts[kind] = new(waitCount)
	}
	return counts
}

// CountWait counts a wait that a request was given. The request itself counts
// once, with its first wait.
func (c *Clients) CountWait(kind metadata.QuotaKind, wait time.Duration, first bool) {
	if first {
		c.waits[kind].requests.Add(1)
	}
	c.waits[kind].micros.Add(wait.Microseconds())
}

// Metrics returns the collector of those counts.
func (c *Clients) Metrics() prometheus.Collector {
	return series.Collector(func(out metrics.Scrape) {
		for kind, count := range c.waits {
			out.Int(throttledSeries, count.requests.Load(), string(kind))
			out.Float(waitsSeries, float64(count.micros.Load())/1e6, string(kind))
		}
	})
}
