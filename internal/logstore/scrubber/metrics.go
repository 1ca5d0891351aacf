package scrubber

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// maxSeriesPerLog bounds the places of damage that are listed for one log.
const maxSeriesPerLog = 20

var (
	readDesc     = prometheus.NewDesc("highwater_scrub_read_bytes_total", "Bytes that the scrubber has read.", nil, nil)
	segmentsDesc = prometheus.NewDesc("highwater_scrub_segments_total", "Checks of a segment that the scrubber has finished.", nil, nil)
	pendingDesc  = prometheus.NewDesc("highwater_scrub_pending_bytes", "Bytes of the segments that are due for a check.", nil, nil)
	damagedDesc  = prometheus.NewDesc("highwater_log_damaged_offsets",
		"How many offsets a replica here cannot read back, for each of its first 20 places of damage.",
		[]string{"topic", "partition", "file", "first_offset", "last_offset"}, nil)
)

// metrics never waits for a disk.
type metrics struct {
	logs                              Logs
	readBytes, segments, pendingBytes atomic.Int64
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readDesc, segmentsDesc, pendingDesc, damagedDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.MustNewConstMetric(readDesc, prometheus.CounterValue, float64(m.readBytes.Load()))
	out <- prometheus.MustNewConstMetric(segmentsDesc, prometheus.CounterValue, float64(m.segments.Load()))
	out <- prometheus.MustNewConstMetric(pendingDesc, prometheus.GaugeValue, float64(m.pendingBytes.Load()))
	for tp, log := range m.logs() {
		damage := log.Damage()
		for _, d := range damage[:min(len(damage), maxSeriesPerLog)] {
			out <- prometheus.MustNewConstMetric(damagedDesc, prometheus.GaugeValue, float64(d.To-d.From),
				tp.Topic, fmt.Sprint(tp.Partition), strings.ToValidUTF8(d.Path, "?"), fmt.Sprint(d.From), fmt.Sprint(d.To-1))
		}
	}
}
