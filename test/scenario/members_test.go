package scenario

import (
	"fmt"
	"testing"
	"time"

	"highwater/test/cluster"
)

func lone(id int32) cluster.Shape {
	return cluster.Shape{Brokers: []int32{id}, Controllers: []int32{id}}
}

// outlive shows that the other two of nodes 1 to 3 carry on without the first,
// and that its data is still there when it returns.
func outlive(c *cluster.Cluster, first int32, old *cluster.Topic) {
	c.AwaitVoters(abc...)
	c.AwaitReady()
	shared := c.CreateTopic("shared", []int32{first, first%3 + 1, (first+1)%3 + 1})
	shared.Write("x")
	c.Node(first).Kill()
	shared.Write("y")
	shared.Want("x", "y")
	c.Node(first).Start()
	old.Want("a", "b")
}

func TestOneNodeGrowsToThreeByItsListAndThenDies(t *testing.T) {
	for _, id := range abc {
		t.Run(fmt.Sprint("first=", id), func(t *testing.T) {
			cluster.Run(t, lone(id), func(_ *testing.T, c *cluster.Cluster) {
				first, topic := c.Node(id), c.CreateTopic("t", []int32{id})
				topic.Write("a")
				first.Terminate()

				second := c.Add(id%3+1, cluster.Broker, cluster.Controller)
				third := c.Add((id+1)%3+1, cluster.Broker, cluster.Controller)
				first.Start()
				second.Start()
				topic.Write("b")
				third.Start()
				outlive(c, id, topic)
			})
		})
	}
}

func TestANodeOnLocalhostGrowsToThreeByBootstrapServers(t *testing.T) {
	shape := lone(1)
	shape.NodeSettings = func(int32) []string {
		return []string{"controller.quorum.voters=", "listeners=PLAINTEXT://node1:9092,CONTROLLER://localhost:9093"}
	}
	cluster.Run(t, shape, func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1})
		topic.Write("a")
		c.Node(1).Terminate()
		for _, n := range []*cluster.Node{c.Add(2, cluster.Broker, cluster.Controller), c.Add(3, cluster.Broker, cluster.Controller), c.Node(1)} {
			n.Settings = nil
			n.List(abc...).Start()
		}
		topic.Write("b")
		outlive(c, 1, topic)
	})
}

func TestOneNodeGrowsToThreeByAddingVotersAndThenDies(t *testing.T) {
	cluster.Run(t, lone(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{3})
		topic.Write("a")
		for _, id := range []int32{1, 2} {
			c.Add(id, cluster.Broker, cluster.Controller).List(3).Start()
			c.AwaitActive(id)
			if c.Node(id).Ready() == nil {
				t.Errorf("node %d is ready without a vote", id)
			}
			if err := c.AddVoter(id); err != nil {
				t.Fatal(err)
			}
		}
		topic.Write("b")
		outlive(c, 3, topic)
	})
}

func TestAWipedNodeReturnsAndThenAnotherDies(t *testing.T) {
	for _, wiped := range abc {
		t.Run(fmt.Sprint("wiped=", wiped), func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3), func(_ *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc, "min.insync.replicas=2")
				topic.Write("a")
				c.Node(wiped).Wipe()
				topic.Write("b")
				c.Node(wiped).Start()
				c.AwaitReady()
				topic.AwaitStored(wiped, "a", "b")

				c.Node(wiped%3 + 1).Kill()
				topic.Write("c")
				topic.Want("a", "b", "c")
			})
		})
	}
}

func TestThreeVotersShrinkToOneThatTheOldListsDoNotUndo(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{3})
		topic.Write("a")
		for _, id := range []int32{1, 2} {
			if err := c.RemoveVoter(id); err != nil {
				t.Fatal(err)
			}
		}
		for _, n := range c.Nodes() {
			n.Terminate()
			n.Start()
			c.AwaitReady()
		}
		time.Sleep(5 * time.Second)
		c.AwaitVoters(3)

		c.Discard(1)
		c.Discard(2)
		c.CreateTopic("later", []int32{3}).Write("x")
		topic.Want("a")
	})
}

func TestABrokerJoinsByStartingAndOutlastsTheControllerThatItLists(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		broker := c.Add(4, cluster.Broker).List(7)
		broker.Start()
		c.AwaitReady()
		topic := c.CreateTopic("t", []int32{4})
		topic.Write("a")

		broker.Terminate()
		if err := c.RemoveVoter(7); err != nil {
			t.Fatal(err)
		}
		c.Discard(7)
		broker.Host = "elsewhere" // So the leader cannot find it first.
		broker.Start()
		topic.Write("b")
		topic.Want("a", "b")
	})
}
