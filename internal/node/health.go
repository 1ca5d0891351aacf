package node

import (
	"context"
	"errors"
	"fmt"
	"net"

	"highwater/config"
	"highwater/internal/auth/login"
	"highwater/internal/peer"
)

func (n *Node) health() peer.Health {
	h := peer.Health{NodeID: n.cfg.NodeID()}
	serving := n.isServing() // Before Ready, which may give another reason once this changes.
	if err := n.Ready(); err != nil {
		h.NotReady = err.Error()
		if !serving || n.stopping.Load() {
			h.NotServing = h.NotReady
		}
	}
	return h
}

// AskHealth asks the node on this machine that runs with cfg. It goes where
// other nodes do, because that address cannot be switched off, and is served
// before clients are. It dials what the node binds: the advertised name may
// lead elsewhere, or not resolve until the node is healthy.
func AskHealth(ctx context.Context, cfg *config.Config, dial peer.Dialer) (peer.Health, error) {
	listener := nodeListener(cfg)
	address := listener.BindAddress
	if host, port, _ := net.SplitHostPort(address); host == "" || net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port) // Go binds any wildcard for both IP versions.
	}
	caller, err := healthCaller(cfg, listener.Name)
	if err != nil {
		return peer.Health{}, err
	}
	health, err := peer.AskHealth(ctx, func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
		socket, err := dial(ctx, to)
		if err != nil {
			return nil, err
		}
		return caller.Open(ctx, socket, listener.AdvertisedHost)
	}, peer.Endpoint{Listener: listener.Name, Address: address})
	switch {
	case login.Refused(err):
		return health, fmt.Errorf("node %d cannot be asked (%w); give this command the settings that it runs with", cfg.NodeID(), err)
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return health, fmt.Errorf("node %d did not answer in time at %s; it is paused, hung or overloaded", cfg.NodeID(), address)
	case err != nil:
		return health, fmt.Errorf("node %d does not answer at %s (%w); start it, or give this command the settings that it runs with", cfg.NodeID(), address, err)
	case health.NodeID != cfg.NodeID():
		return health, fmt.Errorf("node %d answers at %s, not node %d; give this command the settings that the node runs with", health.NodeID, address, cfg.NodeID())
	}
	return health, nil
}

// healthCaller returns the credentials with which other nodes would call.
func healthCaller(cfg *config.Config, listener string) (*login.Client, error) {
	s := &security{cfg: cfg}
	if isSoleController(cfg) && cfg.Protocol(listener).TLS() {
		// Nobody else may ever dial this listener, so its certificate need not bear its name.
		settings := cfg.ForListener(listener)
		_, err := s.stores.load(listener, func(key string) (value, name string) {
			if key == "ssl.endpoint.identification.algorithm" {
				return "", key
			}
			return settings(key)
		})
		if err != nil {
			return nil, err
		}
	}
	return s.caller(listener, "")
}
