// Package console is a node's HTTP side: the status page, metrics, and the probes
// for health and readiness. It only reads, so no request can change the node.
package console

import (
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.uber.org/zap"
)

// Limits on what HTTP clients can take from the node.
const (
	maxConnections = 128 // Further ones are closed at once.
	maxScrapes     = 4   // Further ones get 503.
	maxHeaderBytes = 16 << 10
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
)

// Server serves the console on one listener.
type Server struct {
	http       *http.Server
	open       atomic.Int32 // Connections.
	goroutines sync.WaitGroup
}

// Routes is what the console serves.
type Routes struct {
	Metrics  prometheus.Gatherer
	Ready    func() error // Why the node is not ready, or nil. It must not block, and is shown to anybody.
	Page     http.Handler
	Profiles bool
}

// handlers returns one for each pattern that is served.
func (served Routes) handlers(access Access, logger *zap.Logger) map[string]http.Handler {
	errorLog, _ := zap.NewStdLogAt(logger, zap.WarnLevel) // Fails only for an unknown level.
	access.logger = logger
	handlers := map[string]http.Handler{
		"GET /metrics": access.askPassword(promhttp.HandlerFor(access.screen(served.Metrics), promhttp.HandlerOpts{
			ErrorLog:            errorLog,
			ErrorHandling:       promhttp.ContinueOnError,
			MaxRequestsInFlight: maxScrapes,
		})),
		// Healthy means only that the process answers, so that nothing restarts
		// a node for recovering or for waiting on a quorum.
		"GET /healthz": probe(func() error { return nil }),
		"GET /readyz":  probe(served.Ready),
		"GET /{$}":     access.guard(served.Page),
		"GET /page/":   access.guard(served.Page),
	}
	if served.Profiles {
		handlers["GET /debug/pprof/"] = access.guard(profiles())
	}
	return handlers
}

// Start serves on l in the background, and owns l from then on.
func Start(l net.Listener, served Routes, access Access, logger *zap.Logger) *Server {
	routes := http.NewServeMux()
	for pattern, handler := range served.handlers(access, logger) {
		routes.Handle(pattern, handler)
	}

	s := new(Server)
	s.http = &http.Server{
		Handler:        routes,
		ErrorLog:       log.New(failureLog{logger}, "", 0),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		ConnState:      s.track,
	}
	s.goroutines.Go(func() {
		if err := s.http.Serve(tlsSpotter{l, logger}); !errors.Is(err, http.ErrServerClosed) {
			logger.Error("the HTTP listener failed", zap.Error(err))
		}
	})
	return s
}

// Close closes the listener and all connections, and waits for their handlers.
func (s *Server) Close() {
	_ = s.http.Close() // It can only say that the listener was closed already.
	s.goroutines.Wait()
}

// track bounds the connections, and counts their goroutines for Close.
func (s *Server) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.goroutines.Add(1)
		if s.open.Add(1) > maxConnections {
			_ = conn.Close()
		}
	case http.StateClosed:
		s.open.Add(-1)
		s.goroutines.Done()
	}
}

// probe answers 200, or 503 with the reason that check gives.
func probe(check func() error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
