package quorum

import (
	"testing"
	"testing/synctest"

	"highwater/internal/format"
)

func (n *node) knowing(level format.Level) *node {
	n.settings.Knows = level
	return n
}

// install restarts n on a build that knows level.
func (n *node) install(level format.Level) *node {
	n.kill()
	return n.successor().knowing(level).start()
}

// formKnowing is form for nodes whose builds know those levels.
func (c *cluster) formKnowing(levels ...format.Level) (nodes []*node) {
	c.Helper()
	for i, level := range levels {
		nodes = append(nodes, c.node(int32(i+1)).knowing(level).start())
	}
	c.awaitWhole(len(c.seeds), nodes...)
	return nodes
}

func (c *cluster) expectLevel(level format.Level) {
	c.Helper()
	synctest.Wait()
	for host, n := range c.running {
		if got := n.Status().Load().Level; got != level {
			c.Fatalf("%s is at level %d, want %d", host, got, level)
		}
	}
}

// upgraded returns three voters and a learner that know level 2, and are at 1.
func (c *cluster) upgraded() []*node {
	c.Helper()
	nodes := c.formKnowing(1, 1, 1, 1)
	for i := range nodes {
		nodes[i] = nodes[i].install(2)
		c.awaitWhole(3, nodes...)
	}
	c.expectLevel(1)
	return nodes
}

func (c *cluster) raise(level format.Level, nodes []*node) error {
	return c.leader(nodes...).RaiseLevel(c.Context(), level)
}

func TestANewClusterStartsAtTheHighestLevelThatAllItsFoundersKnow(t *testing.T) {
	for want, founders := range map[format.Level][]format.Level{1: {3, 3, 1}, 2: {2, 3, 3}, 3: {3, 3, 3}} {
		simulate(t, 3, func(c *cluster) {
			c.formKnowing(founders...)
			c.expectLevel(want)
		})
	}
}

func TestTheLevelRisesOnlyWhenEveryMemberKnowsItAndAnswers(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.upgraded()
		expectWords(t, c.raise(3, nodes), "node 1 knows only level 2", "node 4 knows only level 2")

		nodes[3].kill()
		expectWords(t, c.raise(2, nodes[:3]), "node 4 does not answer")
		nodes[3] = nodes[3].successor().knowing(1).start()
		expectWords(t, c.raise(2, nodes), "node 4 knows only level 1")
		nodes[3].kill()
		expectWords(t, c.raise(2, nodes[:3]), "node 4 knows only level 1")
		c.expectLevel(1)

		nodes[3] = nodes[3].successor().knowing(2).start()
		for range 2 {
			if err := c.raise(2, nodes); err != nil {
				t.Fatal(err)
			}
		}
		c.expectLevel(2)
		expectWords(t, c.raise(1, nodes), "never falls")
	})
}

func TestAMemberThatReturnsOnAnOlderBuildCountsAsThatBeforeTheRosterSaysSo(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.upgraded()
		nodes[3].kill()
		older := nodes[3].successor().knowing(1)
		leader := c.leader(nodes[:3]...)
		older.start()
		c.awaitWhole(3, nodes[0], nodes[1], nodes[2], older)
		// As if its request to be described anew were still on its way.
		_, _ = call(c.Context(), leader.Quorum, func(d *driver) bool {
			m, _ := d.roster.learner(4)
			m.Knows = 2
			d.roster = d.roster.with(m)
			return true
		})
		expectWords(t, leader.RaiseLevel(c.Context(), 2), "node 4")
		c.expectLevel(1)
	})
}

func TestAnOlderBuildTakesNoPartOnceTheLevelHasRisen(t *testing.T) {
	const refusal = "format level 2, and this release knows only up to 1"
	simulate(t, 3, func(c *cluster) {
		nodes := c.upgraded()
		backup := nodes[3].successor()
		if err := c.raise(2, nodes); err != nil {
			t.Fatal(err)
		}
		c.expectLevel(2)

		nodes[3].install(1).expectFailure(refusal)

		stranger := c.node(5).knowing(1)
		for _, n := range []*node{stranger, backup.knowing(1)} {
			before, _ := n.store.Load()
			n.start().expectFailure(refusal)
			if after, _ := n.store.Load(); after.Head.ClusterID != before.Head.ClusterID || after.Head.LastIndex != before.Head.LastIndex {
				t.Errorf("%s went from %+v to %+v", n.name(), before.Head, after.Head)
			}
		}

		nodes[3] = nodes[3].successor().start()
		c.leader(nodes...).write(numbered(50, 0)...) // So that a snapshot holds the level.
		c.awaitWhole(3, append(nodes, c.node(6).knowing(2).start())...)
		c.expectLevel(2)
	})
}
