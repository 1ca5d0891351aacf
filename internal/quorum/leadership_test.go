package quorum

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/peer"
)

func TestLeadershipLostMidProposalIsNeverReportedAsRefused(t *testing.T) {
	for name, replicated := range map[string]bool{"and the entry survives": true, "and the entry is lost": false} {
		t.Run(name, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := c.form(0)
				synctest.Wait()
				want := []string{"after"}
				if replicated {
					c.net.CutOneWay("node2", "node1")
					c.net.CutOneWay("node3", "node1")
					want = []string{"in doubt", "after"}
				} else {
					c.net.Isolate("node1")
				}
				if err := <-nodes[0].offer("in doubt"); !errors.Is(err, ErrOutcomeUnknown) || errors.Is(err, ErrNotLeader) {
					c.Fatalf("got %v", err)
				}
				if s := nodes[0].Status().Load(); s.Active || len(nodes[0].journal.read()) > 0 {
					c.Errorf("the old leader has %+v, and applied %q", s, nodes[0].journal.read())
				}
				c.leader(nodes[1:]...).write("after")
				c.net.HealAll()
				time.Sleep(electionTimeout)
				c.expect(want...)
			})
		})
	}
}

func TestProposalForAnOldTermIsRefused(t *testing.T) {
	simulate(t, 2, func(c *cluster) {
		nodes := c.form(0)
		old := nodes[0].Status().Load().Term
		for _, n := range nodes { // There and back again.
			if err := c.leader(n).Resign(c.Context()); err != nil {
				c.Fatal(err)
			}
		}
		c.leader(nodes[0])
		if _, err := nodes[0].Propose(c.Context(), old, []byte("outdated")); !errors.Is(err, ErrNotLeader) {
			c.Errorf("in an old term: %v", err)
		}
		if err := <-nodes[1].offer("at a follower"); !errors.Is(err, ErrNotLeader) {
			c.Errorf("at a follower: %v", err)
		}
		nodes[0].write("current")
		c.expect("current")
	})
}

func TestNodesThatAreCutOffForgetTheLeader(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(1)
		c.net.Isolate("node1")
		c.net.Isolate("node4")
		time.Sleep(2*electionTimeout + tick)
		for _, n := range []*node{nodes[0], nodes[3]} {
			if s := n.Status().Load(); s.Active || s.CaughtUp || s.Leader != -1 || n.Controller().Load() != (peer.Endpoint{}) {
				c.Errorf("%s has %+v", n.name(), s)
			}
		}
	})
}

func TestResignHandsOverAtOnceToALiveVoter(t *testing.T) {
	for dead := 1; dead <= 2; dead++ {
		simulate(t, 3, func(c *cluster) {
			nodes := c.form(1)
			synctest.Wait()
			c.net.Isolate(nodes[dead].name())
			heir := nodes[3-dead]
			c.within(time.Nanosecond, "the hand-over", func() {
				if err := nodes[0].Resign(c.Context()); err != nil {
					c.Fatal(err)
				}
				c.leader(heir).write("a")
			})
			synctest.Wait()
			if got := nodes[3].Controller().Load(); got != heir.settings.Endpoint {
				c.Errorf("the learner's controller is %v", got)
			}
		})
	}
}

func TestResignWithoutAnHeir(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		for _, n := range c.form(1) {
			if err := n.Resign(c.Context()); err != nil || n.Status().Load().Leader != 1 {
				c.Errorf("%s got %v, and has %+v", n.name(), err, n.Status().Load())
			}
		}
	})
	simulate(t, 3, func(c *cluster) {
		leader := c.form(0)[0]
		synctest.Wait()
		c.net.Isolate("node1")
		c.within(electionTimeout+tick, "giving up", func() { expectWords(c.T, leader.Resign(c.Context()), "no other voter") })
	})
}

func TestRestartedNodeFindsOrElectsALeaderWithinATick(t *testing.T) {
	for role, restarted := range map[string][]int{"leader": {0}, "follower": {1}, "learner": {3}, "all voters": {0, 1, 2}} {
		t.Run(role, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes := c.form(1)
				nodes[0].write("a")
				time.Sleep(2 * electionTimeout)
				for _, i := range restarted {
					nodes[i].kill()
				}
				c.within(tick, "coming back", func() {
					for _, i := range restarted {
						nodes[i] = nodes[i].successor().start()
					}
					for _, i := range restarted {
						nodes[i].await("a leader", isCaughtUp)
					}
				})
				c.leader(nodes...).write("b")
				time.Sleep(2 * tick)
				c.expect("a", "b")
			})
		})
	}
}

func TestReturnOfALaggingVoterRestoresTheQuorumWithinATick(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[2].kill()
		nodes[0].write("a")
		nodes[1].kill()
		time.Sleep(10 * electionTimeout)
		c.within(tick, "the election", func() { nodes[2].successor().start().await("a leader", isCaughtUp) })
		c.expect("a")
	})
}

func TestRestartedFollowerDoesNotDisturbTheLeader(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		before := nodes[0].Status().Load()
		c.net.Cut("node1", "node2")
		nodes[1].restart()
		time.Sleep(5 * electionTimeout)
		if s := nodes[0].Status().Load(); !s.Active || s.Term != before.Term {
			c.Errorf("went from %+v to %+v", before, s)
		}
	})
}
