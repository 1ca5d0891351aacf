package cleaner

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/logstore"
	shared "highwater/internal/metrics"
)

// The names are those that the JMX exporter gives Kafka's metrics.
var (
	uncleanableDesc      = describe("logcleanermanager_uncleanable_partitions_count", "Logs whose last cleaning failed.", "logdirectory")
	uncleanableBytesDesc = describe("logcleanermanager_uncleanable_bytes", "Dirty bytes in logs whose last cleaning failed.", "logdirectory")
	dirtyDesc            = describe("logcleanermanager_max_dirty_percent", "The dirty share of the dirtiest compacted log.")
	lastRunDesc          = prometheus.NewDesc("highwater_log_cleaner_time_since_last_run_seconds", "Time since the cleaner last looked for work.", nil, nil)
	delayDesc            = describe("logcleaner_max_compaction_delay_secs", "How far the oldest dirty record is past max.compaction.lag.ms.")
	utilizationDesc      = describe("logcleaner_max_buffer_utilization_percent", "The share of its key map that the last pass used.")
	cleanTimeDesc        = describe("logcleaner_max_clean_time_secs", "How long the last pass took.")
	recopyDesc           = describe("logcleaner_cleaner_recopy_percent", "The share of bytes that the last pass kept.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("kafka_log_"+name, help, labels, nil)
}

// metrics has a lock of its own, so that a scrape never waits for a disk.
type metrics struct {
	mu          sync.Mutex
	lastRun     time.Time
	uncleanable map[string]tally // for each directory with a compacted log
	dirtyRatio  float64
	delay       time.Duration

	utilization, recopy float64
	cleanTime           time.Duration
}

type tally struct{ logs, bytes int64 }

func (m *metrics) noteSurvey(states map[*logstore.Log]*state, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lastRun, m.uncleanable, m.dirtyRatio, m.delay = now, map[string]tally{}, 0, 0
	for log, s := range states {
		dir := filepath.Dir(log.Path())
		t := m.uncleanable[dir]
		if s.failedAt.IsZero() {
			m.dirtyRatio, m.delay = max(m.dirtyRatio, s.dirtyRatio()), max(m.delay, s.backlog.Overdue)
		} else {
			t = tally{t.logs + 1, t.bytes + s.backlog.DirtyBytes}
		}
		m.uncleanable[dir] = t
	}
}

func (m *metrics) notePass(p *pass, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.utilization, m.recopy, m.cleanTime = p.utilization, float64(p.written)/float64(max(p.read, 1)), took
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(out chan<- *prometheus.Desc) {
	out <- uncleanableDesc
	out <- uncleanableBytesDesc
	prometheus.DescribeByCollect(m, out)
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m.snapshot() {
		out <- metric
	}
}

func (m *metrics) snapshot() (all []prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		all = append(all, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for dir, t := range m.uncleanable {
		dir = shared.Label(dir)
		// promtool refuses a gauge of this name.
		all = append(all, prometheus.MustNewConstMetric(uncleanableDesc, prometheus.UntypedValue, float64(t.logs), dir))
		gauge(uncleanableBytesDesc, float64(t.bytes), dir)
	}
	gauge(dirtyDesc, 100*m.dirtyRatio)
	gauge(lastRunDesc, time.Since(m.lastRun).Seconds())
	gauge(delayDesc, m.delay.Seconds())
	gauge(utilizationDesc, 100*m.utilization)
	gauge(cleanTimeDesc, m.cleanTime.Seconds())
	gauge(recopyDesc, 100*m.recopy)
	return all
}
