package cluster

import (
	"context"
	"fmt"
	"slices"
	"testing/synctest"
	"time"
)

// Patience is how much fake time anything that must happen may take.
const Patience = 2 * time.Minute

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

// AwaitPlacements waits until every node knows the directory of every replica.
// Brokers report those in the background, so until then the metadata changes by itself.
func (c *Cluster) AwaitPlacements() {
	c.t.Helper()
	c.Await("every replica's directory to be known", func() bool {
		image := c.Image()
		for topic := range image.Topics() {
			for _, p := range topic.Partitions {
				if len(p.Directories) < len(p.Replicas) {
					return false
				}
			}
		}
		for _, n := range c.nodes {
			if n.Running() && n.Image().Index < image.Index {
				return false
			}
		}
		return true
	})
}
