package server

import (
	"sync/atomic"

	"highwater/internal/metrics"
)

var (
	loginsSeries         = series.Counter("kafka_server_socket_server_metrics_successful_authentication_total", "SASL logins.", "listener")
	failedLoginsSeries   = series.Counter("kafka_server_socket_server_metrics_failed_authentication_total", "SASL logins and TLS handshakes that failed.", "listener")
	renewalsSeries       = series.Counter("kafka_server_socket_server_metrics_successful_reauthentication_total", "Logins renewed.", "listener")
	failedRenewalsSeries = series.Counter("kafka_server_socket_server_metrics_failed_reauthentication_total", "Renewals that were refused.", "listener")
	expiredSeries        = series.Gauge("kafka_server_socket_server_metrics_expired_connections_killed_count", "Connections closed for an expired login.", "listener")
)

// loginStats counts the logins of one listener.
type loginStats struct {
	first, renewals outcomes
	expired         atomic.Int64
}

type outcomes struct{ succeeded, failed atomic.Int64 }

func (s *loginStats) of(renewal bool) *outcomes {
	if renewal {
		return &s.renewals
	}
	return &s.first
}

func (s *loginStats) collect(out metrics.Scrape, listener string) {
	out.Int(loginsSeries, s.first.succeeded.Load(), listener)
	out.Int(failedLoginsSeries, s.first.failed.Load(), listener)
	out.Int(renewalsSeries, s.renewals.succeeded.Load(), listener)
	out.Int(failedRenewalsSeries, s.renewals.failed.Load(), listener)
	out.Int(expiredSeries, s.expired.Load(), listener)
}
