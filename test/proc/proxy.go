package proc

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"time"
)

// HideBehindProxies puts a proxy before every listener, and has the nodes
// advertise those. While a node is down its proxies go on accepting, and say
// nothing until it is back. Call it before Start; Close ends the proxies.
func (c *Cluster) HideBehindProxies() error { return c.Interpose(relay) }

// Relay serves a connection that was meant for the target, an address of node n.
// It closes front, and returns when ctx ends.
type Relay func(ctx context.Context, front net.Conn, n *Node, target string)

// Interpose is HideBehindProxies with a relay of the caller's.
func (c *Cluster) Interpose(relay Relay) error {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	c.stopProxies = func() { cancel(); running.Wait() }

	var renames []string
	for _, n := range c.Nodes {
		for _, address := range []*string{&n.ClientAddress, &n.ControllerAddress} {
			p, err := reservePort()
			if err != nil {
				return err
			}
			c.ports = append(c.ports, p)
			listener, err := net.Listen("tcp", p.address)
			if err != nil {
				return err
			}
			target := *address
			running.Go(func() {
				proxy(ctx, listener, func(front net.Conn) { relay(ctx, front, n, target) })
			})
			renames, *address = append(renames, target, p.address), p.address
		}
	}
	public := strings.NewReplacer(renames...)
	for _, n := range c.Nodes {
		n.Settings["advertised.listeners"] = public.Replace(n.Settings["listeners"])
		n.Settings["controller.quorum.voters"] = public.Replace(n.Settings["controller.quorum.voters"])
	}
	return nil
}

func proxy(ctx context.Context, listener net.Listener, serve func(net.Conn)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var relays sync.WaitGroup
	defer relays.Wait()
	for {
		front, err := listener.Accept()
		if err != nil {
			return
		}
		relays.Go(func() { serve(front) })
	}
}

// relay closes both connections when either ends.
func relay(ctx context.Context, front net.Conn, _ *Node, target string) {
	const redialInterval = 100 * time.Millisecond
	defer front.Close()
	back, err := net.Dial("tcp", target)
	for ; err != nil; back, err = net.Dial("tcp", target) {
		select {
		case <-time.After(redialInterval):
		case <-ctx.Done():
			return
		}
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	var copies sync.WaitGroup
	for from, to := range map[net.Conn]net.Conn{front: back, back: front} {
		copies.Go(func() {
			_, _ = io.Copy(to, from)
			hangUp()
		})
	}
	<-ctx.Done()
	_, _ = front.Close(), back.Close()
	copies.Wait()
}
