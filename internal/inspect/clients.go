package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"highwater/internal/inspect/facts"
)

// MaxWatch is the longest that Clients can watch.
const MaxWatch = facts.MaxWatch

// Clients lists the connections to every broker, with their rates during watch.
// Those of the cluster's own nodes are left out unless internal is set.
func (c *Inspector) Clients(ctx context.Context, watch time.Duration, internal bool) (*Clients, error) {
	if watch <= 0 || watch > MaxWatch {
		return nil, fmt.Errorf("connections are watched for more than no time and at most %v, not for %v", MaxWatch, watch)
	}
	seed, err := c.bootstrap(ctx, facts.Question{})
	if err != nil {
		return nil, err
	}
	// The bootstrap server is asked where it has answered, even if it advertises
	// a wrong address, and even if it has yet to register.
	brokers := slices.DeleteFunc(seed.Brokers, func(b facts.Broker) bool { return b.ID == seed.Node })
	brokers = append(brokers, facts.Broker{ID: seed.Node, Listener: seed.from.Listener, Address: seed.from.Address})

	clients := &Clients{Connections: []Connection{}, Problems: []Problem{}}
	for i, r := range c.askEach(ctx, seed.ClusterID, brokers, facts.Question{Watch: watch}) {
		if id := brokers[i].ID; r.err != nil {
			clients.Problems = append(clients.Problems, Problem{
				Severity: Warning, Subject: nodes(id), Advice: "See `broker status`.",
				Text: sentences(fmt.Sprintf("the clients of node %d are missing here: its address %s %v", id, r.from.Address, r.err)),
			})
			continue
		}
		for _, conn := range r.Connections {
			if internal || !conn.Node && conn.ClientID != clientID {
				clients.Connections = append(clients.Connections, connection(r.Answer, conn, watch))
			}
		}
	}
	slices.SortFunc(clients.Connections, func(a, b Connection) int {
		return cmp.Or(cmp.Compare(a.Node, b.Node), cmp.Compare(a.ClientID, b.ClientID), cmp.Compare(a.Address, b.Address))
	})
	return clients, ctx.Err()
}

func connection(at *facts.Answer, c facts.Connection, watch time.Duration) Connection {
	rate := func(count int64) float64 { return float64(count) / watch.Seconds() }
	return Connection{
		Node: at.Node, Address: c.Address, Listener: c.Listener, Principal: c.Principal, ClientID: c.ClientID,
		SoftwareName: c.SoftwareName, SoftwareVersion: c.SoftwareVersion, Internal: c.Node,
		Opened: at.Time.Add(-c.Age), AgeSeconds: c.Age.Seconds(),
		Requests: c.Total.Requests, BytesIn: c.Total.BytesIn, BytesOut: c.Total.BytesOut,
		RequestsPerSecond: rate(c.Watched.Requests), BytesInPerSecond: rate(c.Watched.BytesIn), BytesOutPerSecond: rate(c.Watched.BytesOut),
	}
}
