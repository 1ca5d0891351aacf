package quorum

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/zap"

	"highwater/internal/kafka"
)

func TestLoneNodeFoundsAndRestartsWithoutWaiting(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		c.within(time.Nanosecond, "two lives", func() {
			n := c.node(1).start()
			first := n.await("leadership", func(s Status) bool { return s.Active && s.Formed && s.Voting })
			n.write("a", "b")

			n = n.restart()
			second := n.await("leadership", func(s Status) bool { return s.Active })
			c.expect("a", "b")
			if _, err := kafka.ParseUUID(first.ClusterID); err != nil || second.ClusterID != first.ClusterID || second.Term <= first.Term {
				c.Errorf("went from %+v to %+v", first, second)
			}
			if got := n.Controller().Load(); got != n.settings.Endpoint {
				c.Errorf("controller is %v", got)
			}
		})
	})
}

func TestClusterFormsInAnyOrderButOnlyWhenAllHaveAnswered(t *testing.T) {
	for _, bootstrap := range []bool{false, true} {
		for _, order := range [][]int32{{1, 2, 3}, {1, 3, 2}, {2, 1, 3}, {2, 3, 1}, {3, 1, 2}, {3, 2, 1}, {5, 1, 4, 2, 3}} {
			t.Run(fmt.Sprint(order, " bootstrap=", bootstrap), func(t *testing.T) {
				simulate(t, int32(len(order)), func(c *cluster) {
					for i := 0; bootstrap && i < len(c.seeds); i++ {
						c.seeds[i].NodeID = kafka.NoNode
					}
					nodes := []*node{c.node(9).start()}
					for _, id := range order {
						time.Sleep(2 * electionTimeout)
						for _, n := range nodes {
							if s := n.Status().Load(); s.ClusterID != "" {
								c.Fatalf("before node %d started, %s had %+v", id, n.name(), s)
							}
						}
						nodes = append(nodes, c.node(id).start())
					}
					c.within(electionTimeout/2, "forming", func() { c.awaitWhole(len(order), nodes...) })
					if founder := c.leader(nodes...); founder.settings.NodeID != 1 || nodes[0].Status().Load().Voting {
						c.Errorf("%s leads, and the broker has %+v", founder.name(), nodes[0].Status().Load())
					}
					c.leader(nodes...).write("a")
					c.expect("a")
				})
			})
		}
	}
}

func TestClusterIsNotFormedUntilEveryListedNodeVotes(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		two, three := c.node(2).start(), c.node(3).start()
		hold := c.net.Hold(raftTraffic("node1", "node3"))
		one := c.node(1).start()
		time.Sleep(3 * electionTimeout)
		if s := two.await("the log", isCaughtUp); s.Formed || s.Voting || one.Status().Load().Formed {
			c.Errorf("without node 3: %+v", s)
		}
		hold.Release()
		c.awaitWhole(3, one, two, three)
	})
}

func TestFounderTakesTheClusterIDThatAnotherControllerWants(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		one, two := c.node(1), c.node(2)
		two.settings.ClusterID = "chosen"
		c.awaitWhole(2, one.start(), two.start())
		if got := one.Status().Load().ClusterID; got != "chosen" {
			c.Errorf("founded %q", got)
		}
	})
}

func TestUnlistedControllerOnlyLearns(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		one, two := c.node(1).start(), c.node(2)
		two.settings.IsController = true
		two.start()
		time.Sleep(3 * electionTimeout)
		c.awaitWhole(1, one, two)
	})
}

func TestWipedFounderNeverFoundsASecondCluster(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[0].write("a")
		for _, n := range nodes {
			n.kill()
		}
		one, two := c.node(1).start(), nodes[1].successor().start()
		time.Sleep(3 * electionTimeout)
		three := nodes[2].successor().start()
		c.awaitWhole(3, one, two, three)
		c.expect("a")
	})
}

func TestLoneNodeThatLostItsMetadataStops(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		n := c.node(1)
		n.settings.ClusterID, n.settings.WasMember = "former", true
		n.start().expectFailure("former", "lost")
	})
}

func TestNodeOfAnotherClusterStopsAndNamesBoth(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		ours := nodes[0].Status().Load().ClusterID

		configured := c.node(4)
		configured.settings.ClusterID = "theirs"
		configured.start().expectFailure("theirs", ours)

		founder, broker := c.node(5), c.node(6)
		founder.settings.IsController, founder.settings.ClusterID = true, "theirs"
		founder.settings.Seeds = []Seed{{NodeID: 5, Address: address(5)}}
		broker.settings.Seeds = founder.settings.Seeds
		c.awaitWhole(1, founder.start(), broker.start())
		founder.kill()
		broker.kill()
		moved := broker.successor()
		moved.settings.Seeds = c.seeds
		moved.start().expectFailure("theirs", ours)

		c.awaitWhole(3, nodes...)
	})
}

func TestOneStrayNodeDoesNotStopAMember(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[1].kill()
		nodes[2].kill()
		stray := c.node(3)
		stray.settings.Seeds = c.seeds[2:]
		stray.start()
		time.Sleep(5 * electionTimeout)
		if s := stray.Status().Load(); !s.Active || len(s.Members) != 1 {
			c.Errorf("the stray has %+v", s)
		}
		stray.kill()
		c.leader(nodes[0], nodes[1].successor().start()).write("a")
		c.expect("a")
	})
}

func TestStartRefusesAnotherNodesOrClustersStore(t *testing.T) {
	store := NewMemory()
	if err := store.Save(Update{Head: Head{ClusterID: "stored", NodeID: 1, RaftID: 7}}); err != nil {
		t.Fatal(err)
	}
	_, err := Start(Settings{NodeID: 2}, store, new(journal), nil, zap.NewNop())
	expectWords(t, err, "node 1", "node.id is 2")
	_, err = Start(Settings{NodeID: 1, ClusterID: "wanted"}, store, new(journal), nil, zap.NewNop())
	expectWords(t, err, "stored", "wanted")
}
