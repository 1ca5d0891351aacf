// Package metrics has the few tools that every package's series are made with.
// The working code only counts; a collector reads it when a scrape comes, so a
// series goes when the thing that it describes does.
package metrics

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
)

// Set is the series of one collector. Add them all before it is registered.
type Set struct{ descs []*prometheus.Desc }

// Series is one name, with any values of its labels.
type Series struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// Gauge adds a value that may fall.
func (s *Set) Gauge(name, help string, labels ...string) Series {
	if strings.HasSuffix(name, "_count") { // Kafka has such names, and promtool refuses them for gauges.
		return s.add(prometheus.UntypedValue, name, help, labels)
	}
	return s.add(prometheus.GaugeValue, name, help, labels)
}

// Counter adds a value that only rises.
func (s *Set) Counter(name, help string, labels ...string) Series {
	return s.add(prometheus.CounterValue, name, help, labels)
}

// Distribution adds a histogram or a summary.
func (s *Set) Distribution(name, help string, labels ...string) *prometheus.Desc {
	return s.add(prometheus.UntypedValue, name, help, labels).desc
}

func (s *Set) add(kind prometheus.ValueType, name, help string, labels []string) Series {
	desc := prometheus.NewDesc(name, help, labels, nil)
	s.descs = append(s.descs, desc)
	return Series{desc, kind}
}

// Collector returns a collector that runs collect at each scrape.
func (s *Set) Collector(collect func(Scrape)) prometheus.Collector { return &collector{s, collect} }

type collector struct {
	set     *Set
	collect func(Scrape)
}

func (c *collector) Collect(out chan<- prometheus.Metric) { c.collect(out) }

func (c *collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range c.set.descs {
		out <- desc
	}
}

// Scrape takes the values of one scrape. It may block, so hold no lock.
type Scrape chan<- prometheus.Metric

// Float reports a value. The labels may hold any bytes.
func (out Scrape) Float(s Series, value float64, labels ...string) {
	texts := make([]string, len(labels))
	for i, label := range labels {
		texts[i] = Label(label)
	}
	out <- prometheus.MustNewConstMetric(s.desc, s.kind, value, texts...)
}

// Int is Float for a whole number.
func (out Scrape) Int(s Series, value int64, labels ...string) {
	out.Float(s, float64(value), labels...)
}

// Bool reports 1 or 0.
func (out Scrape) Bool(s Series, holds bool, labels ...string) {
	value := 0.0
	if holds {
		value = 1
	}
	out.Float(s, value, labels...)
}

// Label makes any bytes a label's value. What is not UTF-8 becomes \xff, and so
// do control characters but the newline, which the formats escape themselves.
// Different inputs stay different, since two equal series would spoil a scrape.
func Label(text string) string {
	var escaped strings.Builder
	done := 0
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 || r < ' ' && r != '\n' || r == 0x7f || strings.HasPrefix(text[i:], `\x`) {
			fmt.Fprintf(&escaped, `%s\x%02x`, text[done:i], text[i])
			done = i + 1
		}
		i += size
	}
	if done == 0 {
		return text
	}
	return escaped.String() + text[done:]
}
