// Package cluster runs whole clusters inside one test, under testing/synctest:
// real nodes, on fake time, a network that can be cut and disks that can lose
// what was not synced.
//
// A test tells its story through a Cluster and its Topics. Afterwards Run heals
// everything and checks that acknowledged records kept their offsets, that
// nothing once read has changed, that replicas agree, and that writes resume.
package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/test/memnet"
	"highwater/test/secure"
)

// Patience is how much fake time anything that must happen may take.
const Patience = 2 * time.Minute

// Shape says which nodes a cluster has. Node n's host is "node<n>".
type Shape struct {
	Brokers, Controllers []int32  // a node in both has both roles
	Settings             []string // "key=value", for every node
	// NodeSettings, if not nil, gives a node settings of its own.
	NodeSettings func(id int32) []string
	Security     secure.Plan // under TLS, Hold sees no frames

	containers map[int32]Container // see Containers
	invalid    error               // why the containers could not start
}

// Combined is n nodes with both roles.
func Combined(n int32, settings ...string) Shape {
	var ids []int32
	for id := range n {
		ids = append(ids, id+1)
	}
	return Shape{Brokers: ids, Controllers: ids, Settings: settings}
}

// Separate is brokers 1 to 3 and controllers 7 to 9, so that brokers can fail
// without costing the quorum.
func Separate(settings ...string) Shape {
	return Shape{Brokers: []int32{1, 2, 3}, Controllers: []int32{7, 8, 9}, Settings: settings}
}

// Secured returns the shape with every listener secured.
func (s Shape) Secured(plan secure.Plan) Shape {
	s.Security = plan
	return s
}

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

// Await lets time pass until done holds.
func (c *Cluster) Await(what string, done func() bool) {
	c.t.Helper()
	pause := time.Millisecond
	for deadline := time.Now().Add(Patience); ; pause = min(2*pause, 100*time.Millisecond) {
		synctest.Wait()
		if done() {
			return
		}
		if time.Now().After(deadline) {
			c.t.Fatalf("waited %v for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

// AwaitReady waits until every running node would answer 200 on /readyz.
func (c *Cluster) AwaitReady() {
	c.t.Helper()
	c.Await("every running node to be ready", func() bool {
		return !slices.ContainsFunc(c.Nodes(), func(n *Node) bool { return n.Running() && n.Ready() != nil })
	})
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

// AwaitFenced waits until the controller has given up on a broker.
func (c *Cluster) AwaitFenced(id int32) {
	c.t.Helper()
	c.Await(fmt.Sprint("broker ", id, " to be fenced"), func() bool { return c.Image().Broker(id).Fenced })
}

// AwaitActive waits until a running broker's own incarnation is unfenced.
func (c *Cluster) AwaitActive(id int32) {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), Patience)
	defer cancel()
	c.must(c.nodes[id].AwaitServing(ctx))
	c.Await(fmt.Sprint("broker ", id, " to be unfenced"), func() bool { return c.Image().Broker(id).Active() })
}

// Hold stops matching frames until it is released, or the story ends.
func (c *Cluster) Hold(match func(memnet.Frame) bool) *memnet.Hold {
	hold := c.Net.Hold(match)
	c.holds = append(c.holds, hold)
	return hold
}

// AwaitHeld waits until hold has caught a frame.
func (c *Cluster) AwaitHeld(hold *memnet.Hold) {
	c.t.Helper()
	c.Await("a frame to be held", func() bool { return hold.Count() > 0 })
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

// Logged reports whether any node has logged a line that contains text.
func (c *Cluster) Logged(text string) bool { return strings.Contains(c.journal.String(), text) }

// Journal returns all that the nodes have logged, with the faults between. Any goroutine may call it.
func (c *Cluster) Journal() string { return c.journal.String() }

// Note adds a line to the journal. Any goroutine may call it.
func (c *Cluster) Note(text string) { c.journal.note(text, "") }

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

// Host returns the name by which the network knows a node.
func Host(id int32) string { return fmt.Sprint("node", id) }

// leaderless is what Partition returns for a topic that no running node knows.
var leaderless = &metadata.Partition{Leader: kafka.NoNode}
