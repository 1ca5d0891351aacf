package cluster

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// Scrape is all of a node's series at one moment.
type Scrape []*dto.MetricFamily

// Scrape reads the node's metrics, and fails the test if any is unsound.
func (n *Node) Scrape() Scrape {
	n.c.t.Helper()
	families, err := n.registry.Gather()
	n.c.must(err)
	return families
}

// Values returns those of the series of that name that have all the labels,
// which are given as name=value. A distribution's value is its sum.
func (s Scrape) Values(name string, labels ...string) (values []float64) {
	for _, family := range s {
		if family.GetName() != name {
			continue
		}
		for _, m := range family.GetMetric() {
			lacks := func(label string) bool {
				key, value, _ := strings.Cut(label, "=")
				return !slices.ContainsFunc(m.GetLabel(), func(l *dto.LabelPair) bool { return l.GetName() == key && l.GetValue() == value })
			}
			if !slices.ContainsFunc(labels, lacks) {
				values = append(values, m.GetGauge().GetValue()+m.GetCounter().GetValue()+m.GetUntyped().GetValue()+
					m.GetHistogram().GetSampleSum()+m.GetSummary().GetSampleSum())
			}
		}
	}
	return values
}

// Metric sums the series of a metric that have all the given label values.
func (n *Node) Metric(name string, labelValues ...string) (sum float64) {
	n.c.t.Helper()
	for _, family := range n.Scrape() {
		if family.GetName() != name {
			continue
		}
		for _, series := range family.GetMetric() {
			matches := 0
			for _, label := range series.GetLabel() {
				if slices.Contains(labelValues, label.GetValue()) {
					matches++
				}
			}
			if matches >= len(labelValues) {
				sum += series.GetGauge().GetValue() + series.GetCounter().GetValue() + series.GetUntyped().GetValue()
			}
		}
		return sum
	}
	n.c.t.Fatalf("node %d has no metric %s", n.ID, name)
	return 0
}
