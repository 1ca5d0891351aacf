package controller

import (
	"github.com/prometheus/client_golang/prometheus"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
)

// registerMetrics returns the function that removes them again. Only the active
// controller reports other than zero, so each may be summed over the cluster.
func (c *Controller) registerMetrics(registerer prometheus.Registerer) (unregister func()) {
	gauge := func(name, help string, value func() int) prometheus.Collector {
		opts := prometheus.GaugeOpts{Name: "kafka_controller_kafkacontroller_" + name, Help: help}
		return prometheus.NewGaugeFunc(opts, func() float64 {
			if c.current.Load() == nil {
				return 0
			}
			return float64(value())
		})
	}
	gauges := []prometheus.Collector{
		gauge("activecontrollercount", "1 if this node is the active controller.", func() int { return 1 }),
		gauge("offlinepartitionscount", "Partitions that have no leader.", func() int { return countOffline(c.store.Image()) }),
	}
	registerer.MustRegister(gauges...)
	return func() {
		for _, g := range gauges {
			registerer.Unregister(g)
		}
	}
}

func countOffline(im *metadata.Image) (count int) {
	for p := range partitions(im) {
		if p.Leader == kafka.NoNode {
			count++
		}
	}
	return count
}
