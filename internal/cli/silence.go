package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// shunPeriod is how long a node that hangs is not dialled again.
const shunPeriod = 10 * time.Second

// silentNodes remembers the addresses that accepted a connection and never
// answered on it. A client sends many requests to any node at all, and would
// wait for a paused one again and again.
type silentNodes struct {
	since sync.Map // address to time.Time
}

type dialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// avoid makes dial fail at once for a node that has just been silent.
func (s *silentNodes) avoid(dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if since, found := s.since.Load(address); found && time.Since(since.(time.Time)) < shunPeriod {
			return nil, &net.OpError{Op: "dial", Net: network, Err: fmt.Errorf("%s gives no answer: %w", address, os.ErrDeadlineExceeded)}
		}
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &watchedConn{Conn: conn, nodes: s, address: address, opened: time.Now()}, nil
	}
}

type watchedConn struct {
	net.Conn
	nodes   *silentNodes
	address string
	opened  time.Time
	heard   atomic.Bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 {
		c.heard.Store(true)
	}
	// A client also cancels a read by its deadline, which is no sign of silence.
	if errors.Is(err, os.ErrDeadlineExceeded) && !c.heard.Load() && time.Since(c.opened) >= nodeTimeout {
		c.nodes.since.Store(c.address, time.Now())
	}
	return n, err
}
