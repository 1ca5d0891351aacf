package node

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/logstore/dirs"
	"highwater/internal/logstore/diskwatch"
	"highwater/internal/quorum"
)

func diskSettings(cfg *config.Config) diskwatch.Settings {
	s := diskwatch.Settings{HungAfter: cfg.Duration("highwater.log.dir.hang.timeout.ms")}
	if reserve := cfg.Int64("highwater.log.dir.reserve.bytes"); reserve >= 0 {
		s.Reserve = max(reserve, 1)
	}
	return s
}

// watchedStore is a Raft store whose writes are timed, and outlast a full disk.
type watchedStore struct {
	quorum.Storage
	node *Node
}

// Save implements quorum.Storage.
func (s watchedStore) Save(update quorum.Update) error {
	return s.node.dirs.MetadataWatch().Insist(
		func() error { return s.Storage.Save(update) },
		func() bool { return !s.node.stopping.Load() })
}

// resignWhileHung gives up the controller's office when the metadata disk hangs.
// A controller that is stuck in a write falls silent, and is replaced anyway; an
// idle one would be found out only by the next change, when time is short.
func (n *Node) resignWhileHung(ctx context.Context) {
	for {
		diskChanged := n.dirs.NextConditionChange()
		status, statusChanged := n.quorum.Status().Watch()
		if status.Active && n.dirs.MetadataWatch().Condition().Hung {
			if err := n.quorum.Resign(ctx); err != nil && ctx.Err() == nil {
				n.env.Logger.Warn("the metadata disk does not answer, but the controller's office could not be handed over", zap.Error(err))
			}
		}
		select {
		case <-diskChanged:
		case <-statusChanged:
		case <-ctx.Done():
			return
		}
	}
}

var (
	fullDesc = prometheus.NewDesc("highwater_log_dir_full", "1 while a directory refuses records for lack of room.", []string{"directory"}, nil)
	hungDesc = prometheus.NewDesc("highwater_log_dir_hung", "1 while a directory's disk does not answer.", []string{"directory"}, nil)
)

// diskCollector covers the metadata directory too, on a node of any role.
type diskCollector struct{ dirs *dirs.Manager }

// Describe implements prometheus.Collector.
func (diskCollector) Describe(out chan<- *prometheus.Desc) {
	out <- fullDesc
	out <- hungDesc
}

// Collect implements prometheus.Collector.
func (c diskCollector) Collect(out chan<- prometheus.Metric) {
	for dir, condition := range c.dirs.Conditions() {
		for desc, holds := range map[*prometheus.Desc]bool{fullDesc: condition.Full, hungDesc: condition.Hung} {
			value := 0.0
			if holds {
				value = 1
			}
			out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, dir)
		}
	}
}

// watchDisks reports on the node's disks until ctx ends.
func (n *Node) watchDisks(ctx context.Context) {
	collector := diskCollector{n.dirs}
	n.env.Registry.MustRegister(collector)
	n.tasks.Go(func() {
		defer n.env.Registry.Unregister(collector)
		n.resignWhileHung(ctx)
	})
}
