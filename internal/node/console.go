package node

import (
	"context"
	"net"
	"slices"

	"highwater/internal/console"
	"highwater/internal/console/page"
	"highwater/internal/metadata"
	"highwater/internal/peer"
)

// startConsole serves the HTTP address.
func (n *Node) startConsole(bound *sockets) {
	n.page = n.newPage(bound)
	routes := console.Routes{Metrics: n.env.Registry, Ready: n.Ready, Page: n.page, Profiles: n.cfg.Bool("highwater.http.pprof.enable")}
	access := console.Access{Username: n.cfg.String("highwater.http.username"), Password: n.cfg.String("highwater.http.password")}
	if !n.cfg.Bool("highwater.http.anonymous.enable") {
		access.Confidential = n.keepsStrangersOut
	}
	n.console = console.Start(bound.http, routes, access, n.env.Logger)
}

// keepsStrangersOut reports whether a Kafka client must say who it is to learn of topics.
// A dedicated controller knows only the brokers' protocols, so it assumes that any but PLAINTEXT asks.
func (n *Node) keepsStrangersOut() bool {
	if n.cfg.Authorizes() || n.cfg.Authenticates() {
		return true
	}
	return !n.cfg.IsBroker() && slices.ContainsFunc(n.Image().Brokers(), func(b *metadata.Broker) bool {
		return slices.ContainsFunc(b.Listeners, func(l metadata.Listener) bool { return l.Protocol != "" })
	})
}

// newPage returns the status page. It reaches this broker where it is bound,
// since from inside a container the advertised address may lead nowhere.
func (n *Node) newPage(bound *sockets) *page.Page {
	dial := func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
		if self := n.Image().Broker(n.cfg.NodeID()); self != nil && n.own[to] == nil {
			advertised, _ := self.Listener(to.Listener)
			for _, l := range bound.kafka {
				if l.info.Name == to.Listener && advertised.Address() == to.Address {
					to.Address = l.socket.Addr().String()
				}
			}
		}
		return n.env.Dial(ctx, to)
	}
	return page.New(page.Settings{
		NodeID: n.cfg.NodeID(), Broker: n.cfg.IsBroker(), Controller: n.cfg.IsController(), Listener: n.cfg.InterBrokerListener(), Dial: dial,
	}, n)
}
