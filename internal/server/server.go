package server

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"highwater/internal/auth"
	"highwater/internal/auth/certs"
	"highwater/internal/auth/sasl"
	"highwater/internal/peer"
)

// Settings bound what clients can make a Server hold.
type Settings struct {
	MaxRequestBytes    int   // socket.request.max.bytes
	MaxControlBytes    int   // highwater.non.produce.request.max.bytes
	MaxDecodedBytes    int   // highwater.decoded.request.max.bytes
	MaxInFlight        int   // highwater.max.in.flight.requests.per.connection
	QueuedRequestBytes int64 // queued.max.request.bytes
	UnreadReplyBytes   int64 // highwater.unread.replies.max.bytes
	Connections        ConnectionLimits
	HandshakeTimeout   time.Duration // highwater.connections.max.handshake.ms
	StallTimeout       time.Duration // highwater.connections.max.stall.ms
	IdleTimeout        time.Duration // connections.max.idle.ms; 0 or less means never
}

// Listener says whose requests arrive at an address.
type Listener struct {
	Name       string
	Clients    bool // Kafka clients, and followers
	Nodes      bool // the other nodes of the cluster
	Controller bool // requests for this node's controller

	Followers bool // it is the inter-broker listener
	Reserved  bool // it is that, and clients have another

	MaxConnections, MaxRate int  // its own limits, besides the node's; 0 for none
	Own                     bool // only this node itself, in memory

	Protocol auth.Protocol
	TLS      *certs.Store // nil for none
	SASL     *sasl.Realm  // likewise
}

func (l *Listener) hasNodes() bool { return l.Nodes || l.Followers || l.Own }

// Server serves any number of listeners.
type Server struct {
	settings Settings
	router   Router
	logger   *zap.Logger
	budget   budget
	gates    *gates
	stats    *stats
	census   census

	admitted chan struct{}
	admit    sync.Once

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	accepting     context.Context // clients' connections; ends at Drain or Close
	stopAccepting context.CancelFunc
	newcomers     sync.WaitGroup // clients' listeners, and their new connections
}

// New returns a Server with no listeners.
func New(settings Settings, router Router, logger *zap.Logger) *Server {
	settings = settings.withDefaults()
	s := &Server{
		settings: settings,
		router:   router,
		logger:   logger,
		budget:   newBudget(settings),
		gates:    newGates(settings.Connections),
		stats:    newStats(),
		admitted: make(chan struct{}),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.accepting, s.stopAccepting = context.WithCancel(s.ctx)
	s.tasks.Go(s.reclaim)
	return s
}

// Serve accepts connections in the background, until Drain or Close closes l.
func (s *Server) Serve(l net.Listener, info Listener) {
	s.stats.listener(info.Name)
	open := s.ctx
	if info.Clients {
		open = s.accepting
		s.newcomers.Add(1)
	}
	s.tasks.Go(func() {
		<-open.Done()
		_ = l.Close()
	})
	s.tasks.Go(func() {
		if info.Clients {
			defer s.newcomers.Done()
		}
		s.accept(open, l, &info)
	})
}

// Close closes every listener and connection, and waits for their goroutines.
func (s *Server) Close() {
	s.cancel()
	s.tasks.Wait()
}

func (s *Server) accept(open context.Context, l net.Listener, info *Listener) {
	pause := s.pacer(info)
	backoff := peer.Backoff{Max: time.Second}
	for {
		socket, err := l.Accept()
		if err == nil {
			backoff.Reset()
			if s.start(socket, info) {
				pause(open)
			}
			continue
		}
		if s.ctx.Err() != nil || errors.Is(err, net.ErrClosed) {
			return
		}
		// Most likely out of file descriptors, which passes.
		s.logger.Warn("cannot accept a connection", zap.String("listener", info.Name), zap.Error(err))
		if backoff.Wait(s.ctx) != nil {
			return
		}
	}
}
