package console

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
)

// startGuarded serves a page, and series with and without names.
func startGuarded(t *testing.T, access Access) string {
	registry := prometheus.NewRegistry()
	for name, labels := range map[string]prometheus.Labels{"leaders": nil, "size": {"topic": "salaries"}, "lag": {"consumergroup": "salaries"}} {
		registry.MustRegister(prometheus.NewGauge(prometheus.GaugeOpts{Name: name, ConstLabels: labels}))
	}
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("salaries")) })
	_, address := serve(t, Routes{Metrics: registry, Ready: func() error { return nil }, Page: page, Profiles: true}, access)
	return address
}

func TestAPasswordGuardsAllButTheProbes(t *testing.T) {
	address := startGuarded(t, Access{Username: "admin", Password: "right", Confidential: func() bool { return true }})
	for path, shows := range map[string]string{"/": "salaries", "/page/state": "salaries", "/metrics": "salaries", "/debug/pprof/": "heap"} {
		for _, who := range []string{"", "admin:wrong@", "other:right@", "admin:@"} {
			expectReply(t, "http://"+who+address+path, http.StatusUnauthorized, "highwater.http.password")
		}
		expectReply(t, "http://admin:right@"+address+path, http.StatusOK, shows)
	}
	expectReply(t, "http://"+address+"/healthz", http.StatusOK, "ok")
	expectReply(t, "http://"+address+"/readyz", http.StatusOK, "ok")
}

func TestWithNoPasswordConfidentialNamesAreShownToNobody(t *testing.T) {
	var confidential atomic.Bool
	address := "http://" + startGuarded(t, Access{Confidential: confidential.Load})
	expectReply(t, address+"/metrics", http.StatusOK, "salaries")
	expectReply(t, address+"/page/state", http.StatusOK, "salaries")

	confidential.Store(true)
	if metrics := expectReply(t, address+"/metrics", http.StatusOK, "\nleaders 0\n"); strings.Contains(metrics, "salaries") {
		t.Errorf("a name is shown:\n%s", metrics)
	}
	for _, path := range []string{"/", "/page/state", "/debug/pprof/"} {
		expectReply(t, address+path, http.StatusForbidden, "highwater.http.anonymous.enable")
	}
	expectReply(t, address+"/readyz", http.StatusOK, "ok")
}
