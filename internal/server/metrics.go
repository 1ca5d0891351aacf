package server

import (
	"maps"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metrics"
)

var (
	series         metrics.Set
	requestsSeries = series.Counter("kafka_network_requestmetrics_requests_total", "Requests served.", "request", "version")
	errorsSeries   = series.Counter("kafka_network_requestmetrics_errors_total", "Error codes in replies; NONE counts replies without any.", "request", "error")
	summaryDesc    = series.Distribution("kafka_network_requestmetrics_totaltimems", "Milliseconds from reading a request to encoding its reply.", "request")
	histogramDesc  = series.Distribution("highwater_request_duration_seconds", "Time from reading a request to encoding its reply.", "request")
	openSeries     = series.Gauge("kafka_server_socket_server_metrics_connection_count", "Open connections.", "listener")
	openedSeries   = series.Counter("kafka_server_socket_server_metrics_connection_creation_total", "Connections accepted.", "listener")
	closedSeries   = series.Counter("kafka_server_socket_server_metrics_connection_close_total", "Connections ended.", "listener")
	refusalsSeries = series.Counter("highwater_connection_limit_refusals_total", "Connections and requests turned away at a limit.", "limit")
	waitsSeries    = series.Counter("highwater_connection_limit_waits_total", "Times that a connection waited at a limit.", "limit")
)

// Metrics returns the collector of requests and connections.
func (s *Server) Metrics() prometheus.Collector { return series.Collector(s.stats.collect) }

func (s *stats) collect(out metrics.Scrape) {
	for key := range kmsg.Key(countedKeys) {
		name := APIName(key.Int16())
		var parts []*apiStats
		if api := s.apis[key].Load(); api != nil {
			parts = append(parts, api)
		}
		if key == kmsg.Fetch {
			s.collectRequests(out, "FetchConsumer", parts...)
			if followers := s.apis[followerFetches].Load(); followers != nil {
				s.collectRequests(out, "FetchFollower", followers)
				parts = append(parts, followers)
			}
		}
		s.collectRequests(out, name, parts...)
		collectErrors(out, name, parts)
	}
	for limit, counts := range s.limits {
		out.Int(refusalsSeries, counts.refusals.Load(), string(limit))
		if limit == limitQueued || limit == limitRate {
			out.Int(waitsSeries, counts.waits.Load(), string(limit))
		}
	}

	s.mu.Lock()
	listeners := maps.Clone(s.listeners)
	s.mu.Unlock()
	for name, l := range listeners {
		closed := l.closed.Load() // First, or more might seem closed than opened.
		opened := l.opened.Load()
		out.Int(openSeries, opened-closed, name)
		out.Int(openedSeries, opened, name)
		out.Int(closedSeries, closed, name)
		l.logins.collect(out, name)
	}
}

func (s *stats) collectRequests(out metrics.Scrape, name string, parts ...*apiStats) {
	if len(parts) == 0 {
		return
	}
	for version := range countedVersions {
		var count int64
		for _, api := range parts {
			count += api.requests[version].Load()
		}
		if count > 0 {
			out.Int(requestsSeries, count, name, strconv.Itoa(version))
		}
	}
	times, recent := s.readTimes(name, parts)
	out <- prometheus.MustNewConstSummary(summaryDesc, times.Count(), 1000*times.Seconds, recent, name)
	out <- prometheus.MustNewConstHistogram(histogramDesc, times.Count(), times.Seconds, times.Histogram(), name)
}

// readTimes reads under the lock, so that a window never sees its totals fall.
func (s *stats) readTimes(name string, parts []*apiStats) (times metrics.Times, quantiles map[float64]float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, api := range parts {
		times.Add(&api.times)
	}
	if s.windows[name] == nil {
		s.windows[name] = new(metrics.Window)
	}
	return times, s.windows[name].Quantiles(times, time.Now())
}

func collectErrors(out metrics.Scrape, name string, parts []*apiStats) {
	for place := range countedCodes {
		var count int64
		for _, api := range parts {
			count += api.codes[place].Load()
		}
		if count > 0 {
			out.Int(errorsSeries, count, name, errorName(int16(place-1)))
		}
	}
}
