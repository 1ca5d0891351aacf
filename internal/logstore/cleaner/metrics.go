package cleaner

import (
	"path/filepath"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/logstore"
	"highwater/internal/metrics"
)

// The names are those that the JMX exporter gives Kafka's metrics.
var (
	series metrics.Set

	uncleanableSeries      = series.Gauge("kafka_log_logcleanermanager_uncleanable_partitions_count", "Logs whose last cleaning failed.", "logdirectory")
	uncleanableBytesSeries = series.Gauge("kafka_log_logcleanermanager_uncleanable_bytes", "Dirty bytes in logs whose last cleaning failed.", "logdirectory")
	dirtySeries            = series.Gauge("kafka_log_logcleanermanager_max_dirty_percent", "The dirty share of the dirtiest compacted log.")
	lastRunSeries          = series.Gauge("highwater_log_cleaner_time_since_last_run_seconds", "Time since the cleaner last looked for work.")
	delaySeries            = series.Gauge("kafka_log_logcleaner_max_compaction_delay_secs", "How far the oldest dirty record is past max.compaction.lag.ms.")
	utilizationSeries      = series.Gauge("kafka_log_logcleaner_max_buffer_utilization_percent", "The share of its key map that the last pass used.")
	cleanTimeSeries        = series.Gauge("kafka_log_logcleaner_max_clean_time_secs", "How long the last pass took.")
	recopySeries           = series.Gauge("kafka_log_logcleaner_cleaner_recopy_percent", "The share of bytes that the last pass kept.")
)

// stats has a lock of its own, so that a scrape never waits for a disk.
type stats struct {
	mu sync.Mutex
	figures
}

type figures struct {
	lastRun     time.Time
	uncleanable map[string]tally // for each directory with a compacted log; replaced, never changed
	dirtyRatio  float64
	delay       time.Duration

	utilization, recopy float64
	cleanTime           time.Duration
}

type tally struct{ logs, bytes int64 }

func (m *stats) noteSurvey(states map[*logstore.Log]*state, now time.Time) {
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

func (m *stats) notePass(p *pass, took time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.utilization, m.recopy, m.cleanTime = p.utilization, float64(p.written)/float64(max(p.read, 1)), took
}

func (m *stats) collector() prometheus.Collector { return series.Collector(m.collect) }

func (m *stats) collect(out metrics.Scrape) {
	m.mu.Lock()
	f := m.figures
	m.mu.Unlock()
	for dir, t := range f.uncleanable {
		out.Int(uncleanableSeries, t.logs, dir)
		out.Int(uncleanableBytesSeries, t.bytes, dir)
	}
	out.Float(dirtySeries, 100*f.dirtyRatio)
	out.Float(lastRunSeries, time.Since(f.lastRun).Seconds())
	out.Float(delaySeries, f.delay.Seconds())
	out.Float(utilizationSeries, 100*f.utilization)
	out.Float(cleanTimeSeries, f.cleanTime.Seconds())
	out.Float(recopySeries, 100*f.recopy)
}
