package console

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestAClientsMistakeIsNamedInTheLog(t *testing.T) {
	for want, test := range map[string]struct {
		secured bool
		url     string
	}{
		"the client speaks TLS":              {url: "https://"},
		"an HTTP request to an HTTPS server": {url: "http://", secured: true},
		"refused an HTTP login":              {url: "http://s3cret:s3cret@"},
	} {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if test.secured {
			l = tls.NewListener(l, new(tls.Config))
		}
		core, logs := observer.New(zap.WarnLevel)
		s := Start(l, Routes{Metrics: prometheus.NewRegistry(), Page: http.NotFoundHandler()}, Access{Password: "right"}, zap.New(core))
		if reply, err := http.Get(test.url + l.Addr().String() + "/metrics"); err == nil {
			_ = reply.Body.Close()
		}
		s.Close()
		if log := fmt.Sprint(logs.All()); !strings.Contains(log, want) || strings.Contains(log, "s3cret") {
			t.Errorf("want %q and no secret, got %s", want, log)
		}
	}
}
