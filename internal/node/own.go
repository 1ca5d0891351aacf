package node

import (
	"context"
	"net"
	"sync"
	"syscall"

	"highwater/config"
	"highwater/internal/auth"
	"highwater/internal/peer"
	"highwater/internal/server"
)

// ownListener is how a node reaches one of its own guarded listeners: in memory,
// as auth.Self. So a node on its own needs no user, certificate or ACL for itself.
type ownListener struct {
	info     server.Listener
	arrivals chan net.Conn
	closed   chan struct{}
	closing  sync.Once
}

// ownListeners returns them by the endpoints that they stand in for.
func ownListeners(cfg *config.Config, bound *sockets) map[peer.Endpoint]*ownListener {
	own := map[peer.Endpoint]*ownListener{}
	for i, l := range cfg.Listeners() {
		if cfg.Protocol(l.Name) == auth.Plaintext && !cfg.Authorizes() {
			continue
		}
		public := bound.kafka[i].info
		own[peer.Endpoint{Listener: l.Name, Address: l.AdvertisedAddress()}] = &ownListener{
			info: server.Listener{
				Name: l.Name, Clients: public.Clients, Nodes: public.Nodes, Controller: public.Controller, Protocol: public.Protocol, Own: true,
			},
			arrivals: make(chan net.Conn), closed: make(chan struct{}),
		}
	}
	return own
}

func (l *ownListener) dial(ctx context.Context) (net.Conn, error) {
	near, far := net.Pipe()
	select {
	case l.arrivals <- far:
		return near, nil
	case <-l.closed:
		return nil, syscall.ECONNREFUSED
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *ownListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *ownListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *ownListener) Addr() net.Addr { return &net.UnixAddr{Net: "pipe", Name: l.info.Name} }
