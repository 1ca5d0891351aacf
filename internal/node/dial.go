package node

import (
	"cmp"
	"context"
	"net"

	"go.uber.org/zap"

	"highwater/internal/auth"
	"highwater/internal/auth/login"
	"highwater/internal/peer"
)

// secureDialer returns the Dialer that every part of the node uses. A failure of
// dial itself comes back unchanged, for failover rests on seeing a refusal.
func (n *Node) secureDialer(dial peer.Dialer) peer.Dialer {
	return func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
		if own := n.own[peer.Endpoint{Listener: to.Listener, Address: to.Address}]; own != nil {
			return own.dial(ctx)
		}
		socket, err := dial(ctx, to)
		if err != nil {
			return nil, err
		}
		complain := func(err error) {
			n.env.Logger.Warn("cannot secure a connection to another node",
				zap.String("listener", to.Listener), zap.String("address", to.Address), zap.Error(err))
		}
		caller, err := n.security.caller(to.Listener, cmp.Or(to.Protocol, n.registeredProtocol(to)))
		if err != nil {
			_ = socket.Close()
			complain(err)
			return nil, err
		}
		host, _, _ := net.SplitHostPort(to.Address)
		conn, err := caller.Open(ctx, socket, host)
		if login.Refused(err) {
			complain(err)
		}
		if err == nil && caller.TLS != nil && caller.Mechanism == nil {
			conn = onProbation{conn, complain}
		}
		return conn, err
	}
}

// registeredProtocol returns what a broker has said of a listener that our own
// settings need not describe.
func (n *Node) registeredProtocol(to peer.Endpoint) auth.Protocol {
	if to.Listener != n.cfg.ControllerListener() && to.Listener != n.cfg.InterBrokerListener() {
		for _, b := range n.Image().Brokers() {
			if l, ok := b.Listener(to.Listener); ok && l.Address() == to.Address {
				return l.Protocol
			}
		}
	}
	return ""
}

// onProbation is a connection whose server may yet refuse our certificate. TLS
// 1.3 says so only in place of the first reply.
type onProbation struct {
	net.Conn
	complain func(error)
}

func (c onProbation) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if err != nil && login.Refused(err) {
		c.complain(err)
	}
	return n, err
}
