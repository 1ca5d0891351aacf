package main

import (
	"context"
	"net"
	"sync"

	"highwater/test/proc"
)

// clients stands for every process that is not a node.
const clients int32 = 0

// link is one direction between two nodes, whichever of them dialled.
type link struct{ from, to int32 }

// outage is a link's being cut. Several faults may hold it at once.
type outage struct {
	holders int
	over    chan struct{}
	dropped bool // set before over is closed
}

// network relays every connection to a node, and can hold up each direction.
type network struct {
	mu      sync.Mutex
	pids    map[int32]int // by node
	outages map[link]*outage
}

func newNetwork() *network { return &network{pids: map[int32]int{}, outages: map[link]*outage{}} }

// start starts a node, whose first connection must already be known as its own.
func (n *network) start(node *proc.Node) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if err := node.Start(); err != nil {
		return err
	}
	n.pids[node.ID] = node.PID()
	return nil
}

func (n *network) cut(links []link) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range links {
		if n.outages[l] == nil {
			n.outages[l] = &outage{over: make(chan struct{})}
		}
		n.outages[l].holders++
	}
}

// mend undoes a cut. With drop, the connections that it held up are closed.
func (n *network) mend(links []link, drop bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, l := range links {
		o := n.outages[l]
		if o.holders--; o.holders == 0 {
			o.dropped = drop
			close(o.over)
			delete(n.outages, l)
		}
	}
}

// pass waits while l is cut, and reports whether the connection lives on.
func (n *network) pass(ctx context.Context, l link) bool {
	n.mu.Lock()
	o := n.outages[l]
	n.mu.Unlock()
	if o == nil {
		return true
	}
	select {
	case <-o.over:
		return !o.dropped
	case <-ctx.Done():
		return false
	}
}

// relay is a proc.Relay.
func (n *network) relay(ctx context.Context, front net.Conn, node *proc.Node, target string) {
	defer front.Close()
	in := link{n.caller(front), node.ID}
	out := link{in.to, in.from}
	back, err := net.Dial("tcp", target)
	if err != nil {
		n.pass(ctx, out) // Not even a refusal crosses a cut.
		return
	}
	defer back.Close()
	stop := context.AfterFunc(ctx, func() { _, _ = front.Close(), back.Close() })
	defer stop()
	var pumps sync.WaitGroup
	pumps.Go(func() { n.pump(ctx, in, front, back) })
	pumps.Go(func() { n.pump(ctx, out, back, front) })
	pumps.Wait()
}

// pump copies one direction. Its end, too, is news that must cross the link, so
// a request that was held up arrives even if its sender has long hung up.
func (n *network) pump(ctx context.Context, l link, from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 16<<10)
	for {
		size, readErr := from.Read(buffer)
		if !n.pass(ctx, l) {
			_ = from.Close()
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil || readErr != nil {
			return
		}
	}
}
