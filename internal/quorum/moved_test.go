package quorum

import (
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// copiesOf describes nodes on copies of the stores, at new addresses that list each other.
func copiesOf(nodes []*node) (copies []*node) {
	var seeds []Seed
	for _, n := range nodes {
		restored := n.successor().at("new" + n.name())
		copies, seeds = append(copies, restored), append(seeds, Seed{n.settings.NodeID, restored.settings.Endpoint.Address})
	}
	for _, n := range copies {
		n.settings.Seeds = seeds
	}
	return copies
}

// expectRefused starts copies, and checks that they stop and leave the originals as they were.
func (c *cluster) expectRefused(copies, originals []*node) {
	c.Helper()
	before := originals[0].Status().Load()
	for _, n := range copies {
		n.start()
	}
	for _, n := range copies {
		n.expectFailure("is in use by the live node")
	}
	for _, n := range originals {
		if s := n.Status().Load(); s.Term != before.Term || s.Leader != before.Leader || len(s.Members) != len(originals) {
			c.Errorf("%s has %+v", n.name(), s)
		}
	}
}

func TestARestoredClusterThatCanReachTheOriginalIsRefusedAndDisturbsNothing(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		copies := copiesOf(nodes)
		nodes[0].write("a")
		c.expect("a")
		c.expectRefused(copies, nodes)
		nodes[0].write("b")
		c.expect("a", "b")
	})
}

// Their leader would look for the third member where its original runs.
func TestCopiesOfMostVotersElectNobodyWhileTheOriginalIsSlowToAnswer(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		synctest.Wait()
		copies := copiesOf(nodes)[:2]
		for _, n := range copies {
			for _, original := range nodes {
				c.net.Delay(original.name(), n.name(), tick)
			}
		}
		c.expectRefused(copies, nodes)
	})
}

func TestARestoredClusterWaitsUntilTheLastOfTheOriginalHasStopped(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[0].write("a")
		c.expect("a")
		copies := copiesOf(nodes)
		nodes[1].kill()
		nodes[0].kill() // The leader last, so that none succeeds it.
		term := nodes[2].Status().Load().Term
		// The twin first: until it runs, the others are members that have moved.
		for _, n := range slices.Backward(copies) {
			n.start()
			time.Sleep(tick)
		}
		time.Sleep(5 * electionTimeout)
		for _, n := range append(copies, nodes[2]) {
			if s := n.Status().Load(); s.Term != term {
				c.Errorf("%s has %+v", n.name(), s)
			}
		}
		nodes[2].kill()
		c.awaitWhole(3, copies...)
		c.leader(copies...).write("b")
		c.expect("a", "b")
	})
}

func TestACopyOfTheSoleVoterLeavesTheOriginalsLearnersAlone(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form(1)
		synctest.Wait()
		c.expectRefused(copiesOf(nodes[:1]), nodes)
	})
}

func TestAMovedVoterHelpsReplaceALeaderWhoseDiskHangs(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := formOnSlowStores(c, time.Minute)
		outcome := nodes[0].offer("stuck")
		nodes[2].kill()
		nodes[2].store = nodes[2].store.(*slowStore).Storage
		moved := nodes[2].successor().at("elsewhere").start()
		c.leader(nodes[1], moved).write("a")
		nodes[0].store.(*slowStore).delay.Store(0)
		if err := <-outcome; !errors.Is(err, ErrOutcomeUnknown) {
			c.Errorf("the stuck proposal got %v", err)
		}
	})
}
