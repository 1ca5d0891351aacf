package controller

import (
	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/metrics"
)

var (
	series           metrics.Set
	activeSeries     = series.Gauge("kafka_controller_kafkacontroller_activecontrollercount", "1 if this node is the active controller.")
	offlineSeries    = series.Gauge("kafka_controller_kafkacontroller_offlinepartitionscount", "Partitions that have no leader.")
	unfencedSeries   = series.Gauge("kafka_controller_kafkacontroller_activebrokercount", "Registered brokers that are not fenced.")
	fencedSeries     = series.Gauge("kafka_controller_kafkacontroller_fencedbrokercount", "Registered brokers that are fenced.")
	imbalanceSeries  = series.Gauge("kafka_controller_kafkacontroller_preferredreplicaimbalancecount", "Partitions that their first replica does not lead.")
	topicsSeries     = series.Gauge("kafka_controller_kafkacontroller_globaltopiccount", "Topics.")
	partitionsSeries = series.Gauge("kafka_controller_kafkacontroller_globalpartitioncount", "Partitions.")
	uncleanSeries    = series.Counter("kafka_controller_controllerstats_uncleanleaderelections_total", "Elections that may have lost acknowledged records.")
)

// registerMetrics returns the function that removes them again.
func (c *Controller) registerMetrics(registerer prometheus.Registerer) (unregister func()) {
	collector := series.Collector(c.collect)
	registerer.MustRegister(collector)
	return func() { registerer.Unregister(collector) }
}

// collect reports gauges other than zero only on the active controller, so each
// may be summed over the cluster.
func (c *Controller) collect(out metrics.Scrape) {
	var n census
	active := c.current.Load() != nil
	if active {
		n = takeCensus(c.store.Image())
	}
	out.Bool(activeSeries, active)
	out.Int(offlineSeries, n.offline)
	out.Int(unfencedSeries, n.unfenced)
	out.Int(fencedSeries, n.fenced)
	out.Int(imbalanceSeries, n.imbalanced)
	out.Int(topicsSeries, n.topics)
	out.Int(partitionsSeries, n.partitions)
	out.Int(uncleanSeries, c.lossyElections.Load())
}

type census struct{ unfenced, fenced, topics, partitions, offline, imbalanced int64 }

func takeCensus(im *metadata.Image) (n census) {
	for _, b := range im.Brokers() {
		if b.Fenced {
			n.fenced++
		} else {
			n.unfenced++
		}
	}
	for t := range im.Topics() {
		n.topics++
		for _, p := range t.Partitions {
			n.partitions++
			if p.Leader == kafka.NoNode {
				n.offline++
			}
			if p.Leader != p.Replicas[0] {
				n.imbalanced++
			}
		}
	}
	return n
}
