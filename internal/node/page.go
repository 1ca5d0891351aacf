package node

import (
	"context"
	"net"

	"highwater/internal/console/page"
	"highwater/internal/peer"
)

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
