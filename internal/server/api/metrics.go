package api

import (
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/metrics"
)

var (
	series       metrics.Set
	deniedSeries = series.Counter("highwater_authorization_denials_total", "Operations that access control denied.", "resource")
)

// Metrics returns the collector of throttling and denials.
func (r *Router) Metrics() prometheus.Collector {
	both := prometheus.NewRegistry()
	both.MustRegister(r.quotas.Metrics(), series.Collector(func(out metrics.Scrape) {
		for _, resource := range []kmsg.ACLResourceType{acl.Topic, acl.Group, acl.Cluster, acl.TransactionalID} {
			out.Int(deniedSeries, r.denials[resource].Load(), strings.ToLower(resource.String()))
		}
	}))
	return both
}
