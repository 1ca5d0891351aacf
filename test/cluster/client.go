package cluster

import (
	"context"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/login"
	"highwater/internal/peer"
	"highwater/test/secure"
)

// Client returns a franz-go client, which is closed when the test ends. In a
// secured cluster it is secure.Admin, as are Dial, Send and Ask.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	return c.ClientAs(secure.Admin, options...)
}

// ClientAs is Client for another user.
func (c *Cluster) ClientAs(user string, options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	var seeds []string
	for _, id := range c.shape.Brokers {
		seeds = append(seeds, c.nodes[id].Address())
	}
	// By default franz-go gives up when a new connection is cut, suspecting SASL.
	defaults := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.AlwaysRetryEOF()}
	client, err := kgo.NewClient(slices.Concat(defaults, c.shape.Security.Options(user, c.client.DialContext), options)...)
	c.must(err)
	c.clients = append(c.clients, client)
	return client
}

// Dial opens a client's connection. Any goroutine may call it.
func (c *Cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	return c.DialWith(ctx, c.shape.Security.Login(secure.Admin), address)
}

// DialWith is Dial for any caller. The zero login.Client gets a bare connection.
func (c *Cluster) DialWith(ctx context.Context, caller *login.Client, address string) (net.Conn, error) {
	socket, err := c.client.Dial(ctx, address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	return caller.Open(ctx, socket, host)
}

// Send sends one request, in the version that it names, on a connection of its
// own. Any goroutine may call it.
func (c *Cluster) Send(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	return c.SendAs(ctx, secure.Admin, address, request)
}

// SendAs is Send for another user.
func (c *Cluster) SendAs(ctx context.Context, user, address string, request kmsg.Request) (kmsg.Response, error) {
	client := peer.NewClient(func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
		return c.DialWith(ctx, c.shape.Security.Login(user), to.Address)
	}, "test")
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return client.Do(ctx, peer.Endpoint{Address: address}, request)
}

// Ask sends a request to a broker, and fails the test unless there is a reply.
func Ask[Reply kmsg.Response](c *Cluster, broker int32, request kmsg.Request) Reply {
	c.t.Helper()
	return AskAs[Reply](c, secure.Admin, broker, request)
}

// AskAs is Ask for another user.
func AskAs[Reply kmsg.Response](c *Cluster, user string, broker int32, request kmsg.Request) Reply {
	c.t.Helper()
	reply, err := c.SendAs(c.t.Context(), user, c.nodes[broker].Address(), request)
	c.must(err)
	return reply.(Reply)
}

// anyBroker returns a running broker that the controller counts as live.
func (c *Cluster) anyBroker() (id int32) {
	c.t.Helper()
	c.Await("a live broker", func() bool {
		i := slices.IndexFunc(c.shape.Brokers, func(id int32) bool { return c.nodes[id].Running() && c.Image().Broker(id).Active() })
		if i >= 0 {
			id = c.shape.Brokers[i]
		}
		return i >= 0
	})
	return id
}
