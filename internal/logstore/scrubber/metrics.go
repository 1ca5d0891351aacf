package scrubber

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/metrics"
)

// maxSeriesPerLog bounds the places of damage that are listed for one log.
const maxSeriesPerLog = 20

var (
	series metrics.Set

	readSeries     = series.Counter("highwater_scrub_read_bytes_total", "Bytes that the scrubber has read.")
	segmentsSeries = series.Counter("highwater_scrub_segments_total", "Checks of a segment that the scrubber has finished.")
	pendingSeries  = series.Gauge("highwater_scrub_pending_bytes", "Bytes of the segments that are due for a check.")
	damagedSeries  = series.Gauge("highwater_log_damaged_offsets",
		"How many offsets a replica here cannot read back, for each of its first 20 places of damage.",
		"topic", "partition", "file", "first_offset", "last_offset")
)

func (s *Scrubber) collector() prometheus.Collector { return series.Collector(s.collect) }

// collect never waits for a disk.
func (s *Scrubber) collect(out metrics.Scrape) {
	out.Int(readSeries, s.readBytes.Load())
	out.Int(segmentsSeries, s.segments.Load())
	out.Int(pendingSeries, s.pendingBytes.Load())
	for tp, log := range s.logs() {
		damage := log.Damage()
		for _, d := range damage[:min(len(damage), maxSeriesPerLog)] {
			out.Int(damagedSeries, int64(d.To-d.From), tp.Topic, fmt.Sprint(tp.Partition), d.Path, fmt.Sprint(d.From), fmt.Sprint(d.To-1))
		}
	}
}
