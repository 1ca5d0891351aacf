package node

import (
	"slices"

	"highwater/internal/console"
	"highwater/internal/metadata"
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
