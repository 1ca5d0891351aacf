package quorum

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWipedNodeReturnsUnderANewRaftID(t *testing.T) {
	for role, wiped := range map[string]int{"leader": 0, "follower": 2, "learner": 3} {
		t.Run(role, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := c.form(1)
				nodes[0].write("a")
				old := nodes[wiped]
				old.kill()
				nodes[wiped] = c.node(old.settings.NodeID)
				nodes[wiped].settings.ClusterID, nodes[wiped].settings.WasMember = old.Status().Load().ClusterID, true
				nodes[wiped].start()
				c.awaitWhole(3, nodes...)
				if nodes[wiped].self.RaftID == old.self.RaftID {
					c.Error("it kept its Raft id")
				}

				nodes[1].kill() // The rest have a quorum only if the swap is complete.
				c.leader(nodes[0], nodes[2]).write("b")
				c.expect("a", "b")
			})
		})
	}
}

func TestWipedVoterIsSwappedInOneJointChange(t *testing.T) {
	r := roster{Listed: []int32{1, 2, 3}, Formed: true}
	for id := range int32(3) {
		r = r.with(Member{NodeID: id + 1, RaftID: uint64(id + 1), IsController: true, Voter: true})
	}
	r = r.admit(Member{NodeID: 3, RaftID: 30, IsController: true}).roster
	if _, ok := r.promote(func(Member) bool { return false }); ok {
		t.Fatal("promoted a learner that lags")
	}
	swap, _ := r.promote(func(Member) bool { return true })
	var steps []string
	for _, step := range swap.steps {
		steps = append(steps, fmt.Sprint(step.GetType(), " ", step.GetNodeId()))
	}
	_, joint := swap.forRaft().EnterJoint()
	if want := []string{"ConfChangeAddNode 30", "ConfChangeRemoveNode 3"}; !joint || !slices.Equal(steps, want) {
		t.Errorf("joint is %v with %v, want true with %v", joint, steps, want)
	}
}

func TestWipedVoterCannotHelpElectALeaderThatLacksCommittedEntries(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[2].kill()
		nodes[0].write("on 1 and 2")
		nodes[0].kill()
		nodes[1].kill()
		two, three := c.node(2).start(), nodes[2].successor().start()
		time.Sleep(10 * electionTimeout)
		if s := three.Status().Load(); s.Leader != -1 {
			c.Fatalf("without the entry: %+v", s)
		}
		c.awaitWhole(3, nodes[0].successor().start(), two, three)
		c.expect("on 1 and 2")
	})
}

func TestLiveTwinIsRefused(t *testing.T) {
	for role, original := range map[string]int{"leader": 0, "follower": 1, "learner": 3} {
		for _, copied := range []bool{false, true} {
			t.Run(fmt.Sprint(role, " copied=", copied), func(t *testing.T) {
				simulate(t, 3, func(c *cluster) {
					nodes := c.form(1)
					twin := nodes[original].successor().at("twin")
					if !copied {
						twin.store = NewMemory()
					}
					id := twin.settings.NodeID
					twin.start().expectFailure(fmt.Sprintf("node.id %d is in use", id), address(id))
					c.awaitWhole(3, nodes...)
					c.leader(nodes...).write("a")
					c.expect("a")
				})
			})
		}
	}
}

func TestCopyOfTheLeadersStoreCannotBeElected(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		synctest.Wait()
		before := nodes[0].Status().Load()
		c.net.Cut("twin", "node1") // So nobody tells it that it is a twin.
		twin := nodes[0].successor().at("twin").start()
		time.Sleep(5 * electionTimeout)
		if s := nodes[0].Status().Load(); !s.Active || s.Term != before.Term || twin.Status().Load().Active {
			c.Errorf("the leader has %+v, and its twin %+v", s, twin.Status().Load())
		}
	})
}

func TestTwinOfALoneControllerDoesNotFoundAnotherCluster(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		c.form(0)
		c.node(1).at("twin").start().expectFailure("node.id 1 is in use")
	})
}

func TestMemberReplacedWhileCutOffIsRefusedOnItsReturn(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		c.net.Isolate("node3")
		c.awaitWhole(3, nodes[0], nodes[1], c.node(3).at("spare").start())
		c.net.HealAll()
		nodes[2].expectFailure("in use", "spare")
	})
}

func TestMemberThatMovedIsFoundAtItsNewEndpoint(t *testing.T) {
	for role, moved := range map[string]int{"leader": 0, "follower": 1, "learner": 3} {
		t.Run(role, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := c.form(1)
				nodes[moved].kill()
				nodes[moved] = nodes[moved].successor().at("elsewhere").start()
				c.awaitWhole(3, nodes...)
				c.leader(nodes...).write("a")
				c.expect("a")
			})
		})
	}
}

func TestWholeClusterMovesAtOnce(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(1)
		nodes[0].write("a")
		var seeds []Seed
		for i, n := range nodes {
			n.kill()
			nodes[i] = n.successor().at("new" + n.name())
			seeds = append(seeds, Seed{NodeID: -1, Address: nodes[i].settings.Endpoint.Address})
		}
		for _, n := range nodes {
			n.settings.Seeds = seeds[:3]
			n.start()
		}
		c.awaitWhole(3, nodes...)
		leader := c.leader(nodes...)
		leader.write("b")
		c.expect("a", "b")
		if got := nodes[3].Controller().Load(); got != leader.settings.Endpoint {
			c.Errorf("controller is %v, want %v", got, leader.settings.Endpoint)
		}
	})
}

func TestBrokerThatListsOnlyAFollowerJoins(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes, broker := c.form(0), c.node(4)
		broker.settings.Seeds = c.seeds[2:]
		c.within(tick, "joining", func() { c.awaitWhole(3, append(nodes, broker.start())...) })
	})
}

func TestVoterThatGaveUpTheControllerRoleStops(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		voter := c.form(0)[2]
		voter.kill()
		broker := voter.successor()
		broker.settings.IsController = false
		broker.start().expectFailure("process.roles")
	})
}
