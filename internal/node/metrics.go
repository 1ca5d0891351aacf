package node

import (
	"cmp"
	"runtime"

	"highwater/internal/coordinator/grouplag"
	"highwater/internal/format"
	"highwater/internal/kafka"
	"highwater/internal/metrics"
)

const perPartitionMetrics = "highwater.metrics.per.partition.enable"

var (
	series      metrics.Set
	buildSeries = series.Gauge("highwater_build_info", "Always 1; the labels name the build.", "version", "goversion")
	readySeries = series.Gauge("highwater_ready", "1 while /readyz answers 200.")
	levelSeries = series.Gauge("highwater_format_level", "The cluster's format level, or 0 until this node has joined one.")
	knownSeries = series.Gauge("highwater_format_level_known", "The latest format level that this build knows.")

	offlineSeries  = series.Gauge("highwater_log_dir_offline", "1 if a directory has failed.", "directory")
	fullSeries     = series.Gauge("highwater_log_dir_full", "1 while a directory refuses records for lack of room.", "directory")
	hungSeries     = series.Gauge("highwater_log_dir_hung", "1 while a directory's disk does not answer.", "directory")
	sizeSeries     = series.Gauge("highwater_log_dir_size_bytes", "The size of the logs in a directory.", "directory")
	capacitySeries = series.Gauge("highwater_log_dir_capacity_bytes", "The size of a directory's volume.", "directory")
	freeSeries     = series.Gauge("highwater_log_dir_free_bytes", "The room left on a directory's volume.", "directory")
)

// registerMetrics adds the series of the parts that do not register their own.
func (n *Node) registerMetrics() {
	n.env.Registry.MustRegister(series.Collector(n.collect), n.quorum.Metrics(), n.server.Metrics(), n.router.Metrics())
	if n.broker == nil {
		return
	}
	n.env.Registry.MustRegister(n.allowances.metrics())
	n.env.Registry.MustRegister(grouplag.New(grouplag.Sources{
		NodeID: n.cfg.NodeID(), InterBrokerListener: n.cfg.InterBrokerListener(), PerPartition: n.cfg.Bool(perPartitionMetrics),
		Groups: n.broker.groups, Replicas: n.broker.replicas, Dial: n.env.Dial,
		InTouch: func() bool { return n.Quorum().Leader != kafka.NoNode && n.Image().Broker(n.cfg.NodeID()).Active() },
	}))
}

// collect covers the metadata directory too, on a node of any role.
func (n *Node) collect(out metrics.Scrape) {
	out.Int(buildSeries, 1, cmp.Or(n.env.Version, "dev"), runtime.Version())
	out.Bool(readySeries, n.Ready() == nil)
	out.Int(levelSeries, int64(n.Quorum().Level))
	out.Int(knownSeries, int64(format.Latest))
	n.security.stores.collect(out)
	for dir, condition := range n.dirs.Conditions() {
		out.Bool(fullSeries, condition.Full, dir)
		out.Bool(hungSeries, condition.Hung, dir)
	}
	for _, u := range n.dirs.Usages() {
		out.Bool(offlineSeries, u.Failed, u.Path)
		if !u.Failed {
			out.Int(sizeSeries, u.LogBytes, u.Path)
		}
		if u.Measured {
			out.Int(capacitySeries, u.CapacityBytes, u.Path)
			out.Int(freeSeries, u.FreeBytes, u.Path)
		}
	}
}
