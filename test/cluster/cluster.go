// Package cluster runs whole clusters inside one test, under testing/synctest:
// real nodes, on fake time, a network that can be cut and disks that can lose
// what was not synced.
//
// A test tells its story through a Cluster and its Topics. Afterwards Run heals
// everything and checks that acknowledged records kept their offsets, that
// nothing once read has changed, that replicas agree, and that writes resume.
package cluster

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/metadata"
	"highwater/test/memnet"
)

// Cluster is a running cluster. Its methods fail the test when they cannot do
// as asked. Use it from the test's goroutine, except where noted.
type Cluster struct {
	Net *memnet.Network

	t       *testing.T
	shape   Shape
	nodes   map[int32]*Node
	client  *memnet.Host
	journal *journal
	topics  []*Topic
	holds   []*memnet.Hold
	clients []*kgo.Client
	ghosts  sync.WaitGroup // killed nodes, winding down out of sight
}

// Run starts a cluster, waits until it is ready and runs story, in parallel
// with other tests.
func Run(t *testing.T, shape Shape, story func(*testing.T, *Cluster)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		c := &Cluster{Net: memnet.New(), t: t, shape: shape, nodes: map[int32]*Node{}, journal: new(journal)}
		c.client = c.Net.Host("client")
		defer c.close()
		c.must(shape.invalid)
		for _, id := range slices.Concat(shape.Controllers, shape.Brokers) {
			if c.nodes[id] == nil {
				c.nodes[id] = newNode(c, id)
				c.nodes[id].Start()
			}
		}
		c.AwaitReady()
		story(t, c)
		c.verify()
	})
}

// Node returns the node with that id, running or not.
func (c *Cluster) Node(id int32) *Node { return c.nodes[id] }

// Nodes returns every node, by id.
func (c *Cluster) Nodes() []*Node {
	return slices.SortedFunc(maps.Values(c.nodes), func(a, b *Node) int { return int(a.ID - b.ID) })
}

// Image returns the newest metadata that any running node has.
func (c *Cluster) Image() *metadata.Image {
	newest := metadata.Empty()
	for _, n := range c.nodes {
		if n.Running() && n.Image().Index > newest.Index {
			newest = n.Image()
		}
	}
	return newest
}

// Controller waits for an active controller, and returns that of the latest term.
func (c *Cluster) Controller() *Node {
	c.t.Helper()
	var active *Node
	c.Await("an active controller", func() bool {
		for _, n := range c.nodes {
			if n.Running() && n.Quorum().Active && (active == nil || n.Quorum().Term > active.Quorum().Term) {
				active = n
			}
		}
		return active != nil
	})
	return active
}

// Heal ends every cut, delay, hold and pause.
func (c *Cluster) Heal() {
	for _, n := range c.nodes {
		if n.Paused() {
			n.Resume()
		}
	}
	for _, hold := range c.holds {
		hold.Release()
	}
	c.holds = nil
	c.Net.HealAll()
}

func (c *Cluster) verify() {
	c.Heal()
	for _, n := range c.Nodes() {
		n.Disk.SetHook(nil)
		if !n.Running() {
			n.Start()
		}
	}
	c.AwaitReady()
	for _, topic := range c.topics {
		if c.Image().TopicByID(topic.ID) != nil {
			topic.verify()
		}
	}
	for _, n := range c.Nodes() {
		select {
		case err := <-n.Failed():
			c.t.Errorf("node %d failed: %v", n.ID, err)
		default:
		}
	}
}

func (c *Cluster) close() {
	for _, client := range c.clients {
		client.Close()
	}
	c.Heal()
	for _, n := range c.nodes {
		if n.Running() {
			n.Kill()
		}
	}
	c.client.Kill()
	c.ghosts.Wait()
	if c.t.Failed() {
		c.t.Logf("the nodes logged:\n%s", c.journal.tail())
	}
}

func (c *Cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}
