package node

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"highwater/config"
	"highwater/internal/allowance"
	"highwater/internal/capacity"
	"highwater/internal/metrics"
)

// The default limits, where memory is not short.
const (
	usualProducerIDs = 2_000_000
	usualGroupBytes  = 256 << 20
)

// allowances limit the state that clients can make the node keep.
type allowances struct {
	producerIDs, groups, groupBytes, transactionBytes *allowance.Pool
}

// newAllowances puts the levels of crowding so low that, on default settings,
// the pools together reach them with some 60 MiB.
func newAllowances(cfg *config.Config, machine capacity.Limits, logger *zap.Logger) allowances {
	pool := func(key string, automatic, crowdedAtOneIn int64) *allowance.Pool {
		limit := cfg.Int64(key)
		if limit <= 0 {
			limit = automatic
		}
		return &allowance.Pool{Setting: key, Max: limit, CrowdedAt: limit / crowdedAtOneIn, Logger: logger}
	}
	a := allowances{
		producerIDs:      pool("highwater.max.producer.ids", machine.Fit(usualProducerIDs, 2048), 16),
		groups:           pool("highwater.max.groups", 0, 2),
		groupBytes:       pool("highwater.max.group.state.bytes", machine.Fit(usualGroupBytes, 8), 8),
		transactionBytes: pool("highwater.max.transaction.state.bytes", machine.Fit(128<<20, 16), 16),
	}
	// A client's share is earned again in the time that its state takes to expire.
	// It does not shrink with the limit, since a small node often has one client.
	// Transactional ids have none, since Flink takes a new one for each checkpoint.
	a.producerIDs.ClientShare, a.producerIDs.ClientPeriod = max(a.producerIDs.Max, usualProducerIDs)/16, 10*time.Minute
	a.groupBytes.ClientShare, a.groupBytes.ClientPeriod = max(a.groupBytes.Max, usualGroupBytes)/16, 7*24*time.Hour
	return a
}

var (
	stateSeries    metrics.Set
	usedSeries     = stateSeries.Gauge("highwater_state_used", "How much of a limit on clients' state is in use, in its setting's unit.", "limit")
	limitSeries    = stateSeries.Gauge("highwater_state_limit", "The value of a limit on clients' state.", "limit")
	refusalsSeries = stateSeries.Counter("highwater_state_refusals_total", "Refusals at a limit on clients' state.", "limit")
)

func (a allowances) metrics() prometheus.Collector {
	return stateSeries.Collector(func(out metrics.Scrape) {
		for _, p := range []*allowance.Pool{a.producerIDs, a.groups, a.groupBytes, a.transactionBytes} {
			out.Int(usedSeries, p.Used(), p.Setting)
			out.Int(limitSeries, p.Max, p.Setting)
			out.Int(refusalsSeries, p.Refusals(), p.Setting)
		}
	})
}
