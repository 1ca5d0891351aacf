// Package devcluster runs the throwaway cluster of `broker dev`: child processes
// on loopback, with their data in a temporary directory.
package devcluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"highwater/internal/node"
	"highwater/internal/peer"
)

const (
	// MaxNodes is more than anybody needs to try a cluster out.
	MaxNodes = 9

	readyTimeout = 2 * time.Minute
	readyPoll    = 50 * time.Millisecond
)

// Options say what to run.
type Options struct {
	Program   string // the broker's binary
	Nodes     int
	AnyPorts  bool     // leaves the usual ones alone
	Overrides []string // key=value
	Environ   []string
}

// Cluster is the nodes, which Close must end.
type Cluster struct {
	Nodes []*Node
	Exits chan *Node // each node, once it has ended

	dir     string
	waiters sync.WaitGroup
}

// Start starts every node, and does not wait for them.
func Start(options Options) (*Cluster, error) {
	dir, err := os.MkdirTemp("", "highwater-dev-")
	if err != nil {
		return nil, fmt.Errorf("%w; set TMPDIR to a directory for the cluster's data", err)
	}
	c := &Cluster{dir: dir, Exits: make(chan *Node, options.Nodes)}
	if err := c.start(options); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) start(options Options) error {
	addresses, err := chooseAddresses(options.Nodes, options.AnyPorts)
	if err != nil {
		return err
	}
	var voters []string
	for i, a := range addresses {
		voters = append(voters, fmt.Sprintf("%d@%s", i+1, a.Controller))
	}
	for i, a := range addresses {
		n := &Node{ID: i + 1, Addresses: a, LogFile: filepath.Join(c.dir, fmt.Sprintf("node%d.log", i+1))}
		own := []string{
			fmt.Sprint("node.id=", n.ID),
			"process.roles=broker,controller",
			"controller.quorum.voters=" + strings.Join(voters, ","),
			"listeners=PLAINTEXT://" + a.Clients + ",CONTROLLER://" + a.Controller,
			"controller.listener.names=CONTROLLER",
			"highwater.http.address=" + a.HTTP,
			"log.dirs=" + filepath.Join(c.dir, fmt.Sprint("node", n.ID)),
		}
		if err := n.configure(own, options); err != nil {
			return err
		}
		if err := n.start(options, &c.waiters, c.Exits); err != nil {
			return err
		}
		c.Nodes = append(c.Nodes, n)
	}
	return nil
}

// AwaitReady returns once every node is ready, or one has ended.
func (c *Cluster) AwaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for waiting := c.Nodes; len(waiting) > 0; {
		health, err := node.AskHealth(ctx, waiting[0].cfg, peer.DialTCP)
		if err == nil && health.NotReady == "" {
			waiting = waiting[1:]
			continue
		}
		select {
		case n := <-c.Exits:
			return fmt.Errorf("node %d did not start: %s", n.ID, n.Fate())
		case <-ctx.Done():
			return fmt.Errorf("node %d was not ready within %v; the last line of its log is: %s", waiting[0].ID, readyTimeout, waiting[0].lastLine())
		case <-time.After(readyPoll):
		}
	}
	return nil
}

// Close kills the nodes, paused ones too, and removes their data. Nothing is
// kept, so nothing would be gained by a clean stop.
func (c *Cluster) Close() error {
	for _, n := range c.Nodes {
		_ = n.cmd.Process.Kill() // It may have ended already.
	}
	c.waiters.Wait()
	return os.RemoveAll(c.dir)
}
