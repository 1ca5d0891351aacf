package console

import (
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"
	"go.uber.org/zap/zaptest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func start(t *testing.T, gatherer prometheus.Gatherer, ready func() error) (*Server, string) {
	t.Helper()
	return serve(t, Routes{Metrics: gatherer, Ready: ready, Page: http.NotFoundHandler()}, Access{})
}

func serve(t *testing.T, routes Routes, access Access) (*Server, string) {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := Start(l, routes, access, zaptest.NewLogger(t))
	t.Cleanup(s.Close)
	return s, l.Addr().String()
}

func expectReply(t *testing.T, url string, status int, text string) string {
	t.Helper()
	reply, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != status || !strings.Contains(string(body), text) {
		t.Errorf("%s: got %d %q (%v), want %d with %q", url, reply.StatusCode, body, err, status, text)
	}
	return string(body)
}

func TestAWaitingNodeIsHealthyButNotReady(t *testing.T) {
	var joined atomic.Bool
	_, address := start(t, prometheus.NewRegistry(), func() error {
		if !joined.Load() {
			return errors.New("no quorum")
		}
		return nil
	})
	expectReply(t, "http://"+address+"/healthz", http.StatusOK, "ok")
	expectReply(t, "http://"+address+"/readyz", http.StatusServiceUnavailable, "no quorum")
	joined.Store(true)
	expectReply(t, "http://"+address+"/readyz", http.StatusOK, "ok")
	expectReply(t, "http://"+address+"/other", http.StatusNotFound, "")
}

func TestMetricsComeFromTheGivenRegistry(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "leaders"}, func() float64 { return 7 }))
	_, address := start(t, registry, func() error { return nil })
	expectReply(t, "http://"+address+"/metrics", http.StatusOK, "\nleaders 7\n")
}

func TestConnectionsAreClosedBeyondTheLimitAndAtClose(t *testing.T) {
	s, address := start(t, prometheus.NewRegistry(), func() error { return nil })
	conns := make([]net.Conn, maxConnections+1)
	for i := range conns {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		conns[i] = conn
	}
	expectClosed := func(conn net.Conn) {
		t.Helper()
		_ = conn.SetReadDeadline(time.Now().Add(readTimeout / 2))
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("got %v, want EOF", err)
		}
	}
	expectClosed(conns[maxConnections])
	s.Close()
	expectClosed(conns[0])
}
