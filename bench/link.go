package main

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/test/proc"
)

// link is a connection to one broker.
type link struct {
	*peer.Client
	to peer.Endpoint
}

func dial(address string) link {
	return link{peer.NewClient(peer.DialTCP, "bench"), peer.Endpoint{Address: address}}
}

func call[Reply kmsg.Response](ctx context.Context, l link, request kmsg.Request) (Reply, error) {
	response, err := l.Do(ctx, l.to, request)
	reply, _ := response.(Reply)
	return reply, err
}

// ask sends one request on a connection of its own.
func ask[Reply kmsg.Response](ctx context.Context, n *proc.Node, request kmsg.Request) (Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	broker := dial(n.ClientAddress)
	defer broker.Close()
	return call[Reply](ctx, broker, request)
}
