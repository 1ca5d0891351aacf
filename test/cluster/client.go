package cluster

import (
	"context"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/memnet"
)

// Client returns a franz-go client, which is closed when the test ends.
func (c *Cluster) Client(options ...kgo.Opt) *kgo.Client {
	c.t.Helper()
	var seeds []string
	for _, id := range c.shape.Brokers {
		seeds = append(seeds, c.nodes[id].Address())
	}
	// By default franz-go gives up when a new connection is cut, suspecting SASL.
	defaults := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.Dialer(c.client.DialContext), kgo.AlwaysRetryEOF()}
	client, err := kgo.NewClient(slices.Concat(defaults, options)...)
	c.must(err)
	c.clients = append(c.clients, client)
	return client
}

// Dial opens a client's connection. Any goroutine may call it.
func (c *Cluster) Dial(ctx context.Context, address string) (net.Conn, error) {
	return c.client.Dial(ctx, address)
}

// Send sends one request, in the version that it names, on a connection of its
// own. Any goroutine may call it.
func (c *Cluster) Send(ctx context.Context, address string, request kmsg.Request) (kmsg.Response, error) {
	client := peer.NewClient(func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return c.Dial(ctx, to.Address) }, "test")
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return client.Do(ctx, peer.Endpoint{Address: address}, request)
}

// Ask sends a request to a broker, and fails the test unless there is a reply.
func Ask[Reply kmsg.Response](c *Cluster, broker int32, request kmsg.Request) Reply {
	c.t.Helper()
	reply, err := c.Send(c.t.Context(), c.nodes[broker].Address(), request)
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

// AnyNode matches every node, and clients, in Requests and Replies.
const AnyNode int32 = -1

// Requests matches the requests of one API that one node sends another.
func Requests(key kmsg.Key, from, to int32) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool {
		return !f.IsReply && f.Key == key.Int16() && isHost(f.Client, from) && isHost(f.Server, to)
	}
}

// Replies matches the replies of one API that one node sends another.
func Replies(key kmsg.Key, from, to int32) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool {
		return f.IsReply && f.Key == key.Int16() && isHost(f.Server, from) && isHost(f.Client, to)
	}
}

// RaftTo matches the messages that would keep a node's metadata up to date.
func RaftTo(id int32) func(memnet.Frame) bool {
	return Requests(kmsg.Key(peer.KeyRaftMessages), AnyNode, id)
}

func isHost(host string, id int32) bool { return id == AnyNode || host == Host(id) }
