package quorum

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
)

func directory(id int32) kafka.UUID { return kafka.UUID{0xd1, byte(id)} }

// listing makes n a controller that lists ids, as voters or as bootstrap servers.
func (n *node) listing(bootstrap bool, ids ...int32) *node {
	n.settings.IsController, n.settings.Seeds = true, nil
	for _, id := range ids {
		seed := Seed{NodeID: id, Address: address(id)}
		if bootstrap {
			seed.NodeID = kafka.NoNode
		}
		n.settings.Seeds = append(n.settings.Seeds, seed)
	}
	return n
}

func (n *node) add(id int32) error    { return n.AddVoter(n.ctx, id, directory(id)) }
func (n *node) remove(id int32) error { return n.RemoveVoter(n.ctx, id, directory(id)) }

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// expectRefusal checks change's error, and that it left the members alone.
func (n *node) expectRefusal(change func() error, kind *kerr.Error, words ...string) {
	n.c.Helper()
	synctest.Wait()
	before := n.Status().Load().Members
	err := change()
	expectWords(n.c.T, err, words...)
	synctest.Wait()
	if after := n.Status().Load().Members; !errors.Is(err, kind) || !slices.Equal(before, after) {
		n.c.Fatalf("got %v, want %s; the members went from %v to %v", err, kind.Message, before, after)
	}
}

func TestLoneVoterGrowsByItsListWhicheverIDItHas(t *testing.T) {
	for _, bootstrap := range []bool{false, true} {
		for _, ids := range [][3]int32{{1, 2, 3}, {2, 1, 3}, {3, 1, 2}} {
			t.Run(fmt.Sprint("first=", ids[0], " bootstrap=", bootstrap), func(t *testing.T) {
				simulate(t, 0, func(c *cluster) {
					first := c.node(ids[0]).at("localhost")
					first.settings.IsController, first.settings.Seeds = true, []Seed{{NodeID: ids[0], Address: "localhost:9093"}}
					c.leader(first.start()).write("a")
					first.kill()

					second := c.node(ids[1]).listing(bootstrap, 1, 2, 3).start()
					first = first.successor().at(fmt.Sprint("node", ids[0])).listing(bootstrap, 1, 2, 3).start()
					c.leader(first).write("b")
					time.Sleep(3 * electionTimeout)
					c.awaitWhole(1, first, second) // Two voters would be worse than one.

					third := c.node(ids[2]).listing(bootstrap, 1, 2, 3).start()
					third.await("its vote", func(s Status) bool { return s.Voting })
					first.kill()
					c.leader(second, third).write("c")
					c.expect("a", "b", "c")
				})
			})
		}
	}
}

func TestNewNodesFoundNothingWhileTheFirstIsDown(t *testing.T) {
	simulate(t, 0, func(c *cluster) {
		first := c.node(3).listing(false, 3).start()
		c.leader(first).write("a")
		first.kill()
		one, two := c.node(1).listing(false, 1, 2, 3).start(), c.node(2).listing(false, 1, 2, 3).start()
		time.Sleep(5 * electionTimeout)
		c.awaitWhole(3, first.successor().listing(false, 1, 2, 3).start(), one, two)
		c.expect("a")
	})
}

func TestGrowthIsOneJointChange(t *testing.T) {
	r := foundingRoster(Member{NodeID: 1, RaftID: 1, IsController: true}, []int32{1}, 1)
	r = r.with(Member{NodeID: 2, RaftID: 2, IsController: true}).with(Member{NodeID: 3, RaftID: 3, IsController: true})
	growth, ok := r.grow([]int32{1, 2, 3}, func(Member) bool { return true })
	if _, joint := growth.forRaft().EnterJoint(); !ok || !joint || !slices.Equal(growth.roster.Listed, []int32{1, 2, 3}) {
		t.Errorf("got %+v, %v", growth, ok)
	}
}

func TestAddedVotersCarryOnWithoutTheFirst(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		first := c.form(0)[0]
		two, three := c.node(2).listing(true, 1).start(), c.node(3).listing(true, 1).start()
		c.must(first.add(2))
		c.must(first.add(3))
		first.kill()
		c.leader(two, three).write("a")
		c.expect("a")
	})
}

func TestListNeitherRemovesAVoterNorPromotesARemovedOne(t *testing.T) {
	for _, bootstrap := range []bool{false, true} {
		t.Run(fmt.Sprint("bootstrap=", bootstrap), func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := c.form(0)
				c.must(nodes[0].remove(3))
				for _, n := range nodes {
					n.kill()
				}
				nodes[0] = nodes[0].successor().listing(bootstrap, 1, 3).start()
				nodes[1] = nodes[1].successor().listing(bootstrap, 2, 3).start()
				nodes[2] = c.node(3).start()
				time.Sleep(5 * electionTimeout)
				c.awaitWhole(2, nodes...)
				if s := nodes[2].Status().Load(); s.Voting || !s.Retired {
					c.Errorf("the removed node has %+v", s)
				}

				c.must(c.leader(nodes...).add(3))
				nodes[2].await("its vote", func(s Status) bool { return s.Voting && !s.Retired })
			})
		})
	}
}

func TestRemovedNodeInTheListDoesNotHoldUpGrowth(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		nodes := c.form(0)
		c.must(nodes[0].remove(2))
		nodes[1].kill()
		c.must(nodes[0].Forget(c.Context(), 2))
		nodes[0].kill()
		first := nodes[0].successor().listing(true, 1, 2, 3, 4).start()
		c.awaitWhole(3, first, c.node(3).listing(true, 1).start(), c.node(4).listing(true, 1).start())
	})
}

func TestLeaderHandsOverBeforeItIsRemoved(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		c.within(electionTimeout/2, "the removal", func() {
			if err := nodes[0].remove(1); !errors.Is(err, ErrNotLeader) {
				c.Fatalf("got %v", err)
			}
			c.must(c.leader(nodes[1:]...).remove(1))
		})
		c.awaitWhole(2, nodes...)
		c.leader(nodes[1:]...).write("a")
		c.expect("a")
	})
}

func TestBadVoterChangesAreRefused(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form(1)
		n, three := nodes[0], c.node(3).listing(true, 1).start()
		c.awaitWhole(1, append(nodes, three)...)
		n.expectRefusal(func() error { return n.add(1) }, kerr.DuplicateVoter, "already")
		n.expectRefusal(func() error { return n.add(2) }, kerr.InvalidRequest, "process.roles")
		n.expectRefusal(func() error { return n.add(9) }, kerr.VoterNotFound, "has not joined")
		n.expectRefusal(func() error { return n.AddVoter(n.ctx, 3, directory(9)) }, kerr.VoterNotFound, directory(3).String())
		n.expectRefusal(func() error { return n.RemoveVoter(n.ctx, 1, directory(9)) }, kerr.VoterNotFound, directory(1).String())
		n.expectRefusal(func() error { return n.remove(3) }, kerr.VoterNotFound, "not among the voters")
		n.expectRefusal(func() error { return n.remove(1) }, kerr.VoterNotFound, "last voter")
		n.expectRefusal(func() error { return n.Forget(n.ctx, 1) }, kerr.InvalidRequest, "is a voter")
		if err := three.add(3); !errors.Is(err, ErrNotLeader) {
			c.Errorf("a learner answers %v", err)
		}
		three.kill()
		n.expectRefusal(func() error { return n.add(3) }, kerr.InvalidRequest, "does not answer")
	})
}

func TestLearnerThatIsBehindGetsNoVote(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		n := c.form(0)[0]
		n.journal.gate.Lock() // No snapshot can be taken, and a new member needs one.
		two := c.node(2).listing(true, 1).start()
		time.Sleep(electionTimeout)
		err := n.add(2)
		n.journal.gate.Unlock()
		expectWords(t, err, "is behind")
		c.awaitWhole(1, n, two)
		c.must(n.add(2))
	})
}

func TestOnlyTheDeadVoterOfThreeCanBeRemoved(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		n := nodes[0]
		nodes[2].kill()
		n.expectRefusal(func() error { return n.remove(2) }, kerr.InvalidRequest, "lose the quorum", "[3] are down")
		n.expectRefusal(func() error { return n.remove(1) }, kerr.InvalidRequest, "lose the quorum")
		c.must(n.remove(3))
		c.must(n.remove(2))
		nodes[1].kill()
		n.write("a")
		c.expect("a")
	})
}

func TestRemovingAWipedVoterLeavesItsNodeOneLearner(t *testing.T) {
	one := Member{NodeID: 1, RaftID: 1, Voter: true}
	two, old, successor := Member{NodeID: 2, RaftID: 2, Voter: true}, Member{NodeID: 3, RaftID: 3, Voter: true}, Member{NodeID: 3, RaftID: 30}
	r := roster{Listed: []int32{1, 2, 3}, Members: []Member{one, two, old, successor}}
	c, err := r.removeVoter(3, kafka.UUID{}, attendance{1: upToDate, 2: upToDate})
	if want := []Member{one, two, successor}; err != nil || !reflect.DeepEqual(c.roster.Members, want) {
		t.Errorf("got %+v, %v", c.roster, err)
	}
}

func TestForgottenLearnerIsGoneUntilItRunsAgain(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form(2)
		nodes[2].kill()
		for _, id := range []int32{3, 3, 2} {
			c.must(nodes[0].Forget(c.Context(), id))
		}
		time.Sleep(3 * electionTimeout)
		c.awaitWhole(1, nodes[:2]...)
		c.awaitWhole(1, nodes[0], nodes[1], nodes[2].successor().start())
		nodes[0].write("a")
		c.expect("a")
	})
}

func TestBrokerFindsTheQuorumAfterAllItListsHaveLeft(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form(1)
		first, broker, heir := nodes[0], nodes[1], c.node(3).listing(true, 1).start()
		c.awaitWhole(1, first, broker, heir)
		broker.kill() // It knows the heir only as a learner.
		c.must(first.add(3))
		c.must(first.Resign(c.Context()))
		c.must(c.leader(heir).remove(1))
		first.kill()
		c.must(heir.Forget(c.Context(), 1))
		stranger := c.node(1).start()
		c.leader(stranger)

		c.awaitWhole(1, heir, broker.successor().at("elsewhere").start())
	})
}

func TestDescriptionShowsWhoLags(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		time.Sleep(electionTimeout)
		nodes[2].kill()
		died := time.Now()
		nodes[0].write("a", "b")
		time.Sleep(electionTimeout)
		d, err := nodes[0].Describe(c.Context())
		c.must(err)
		live, dead := d.Members[1], d.Members[2]
		if d.Leader != 1 || live.LastIndex != d.Committed || !live.LastCaughtUp.After(died) ||
			dead.LastIndex != d.Committed-2 || dead.LastHeard.After(died) || dead.LastCaughtUp.IsZero() {
			c.Errorf("got %+v", d)
		}
		if _, err := nodes[1].Describe(c.Context()); !errors.Is(err, ErrNotLeader) {
			c.Errorf("a follower answers %v", err)
		}
	})
}
