package quorum

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func (n *node) raftID() uint64 { return n.Status().Load().RaftID }

func TestMemberThatReturnsFromAnOldCopyBecomesANewOne(t *testing.T) {
	for role, old := range map[string]int{"leader": 0, "follower": 2, "learner": 3} {
		for how, meanwhile := range map[string]func(nodes []*node){
			"at once": func([]*node) {},
			"after the others restarted": func(nodes []*node) {
				others := slices.Delete(slices.Clone(nodes), old, old+1)
				nodes[0].c.leader(others...).write("saved with the sightings")
				for i := range nodes {
					if i != old {
						nodes[i] = nodes[i].restart()
					}
				}
			},
		} {
			t.Run(role+" "+how, func(t *testing.T) {
				simulate(t, 3, func(c *cluster) {
					nodes := c.form(1)
					backup, former := nodes[old].successor(), nodes[old].raftID()
					nodes[0].write("a", "b")
					c.expect("a", "b")
					nodes[old].kill()
					meanwhile(nodes)

					nodes[old] = backup.start()
					backup.await("a new Raft id", func(s Status) bool { return s.RaftID != former && s.CaughtUp })
					c.awaitWhole(3, nodes...)
					nodes[1].kill() // The rest have a quorum only if the swap is complete.
					leader := c.leader(nodes[0], nodes[2])
					leader.write("c")
					if entries := leader.journal.read(); !slices.Equal(entries[:2], []string{"a", "b"}) {
						c.Errorf("the log holds %q", entries)
					}
					c.expect(leader.journal.read()...)
				})
			})
		}
	}
}

func TestAnOldCopyIsNoticedByAWitnessThatAnswersAfterTheLeader(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		backup, former := nodes[2].successor(), nodes[2].raftID()
		nodes[0].write("a")
		c.expect("a")
		nodes[2].kill()
		must(c.T, nodes[0].Resign(c.Context()))
		c.leader(nodes[1]) // As a follower it saw nothing of node 3.

		c.net.Delay("node1", "node3", tick/4)
		backup.start().await("a new Raft id", func(s Status) bool { return s.RaftID != former && s.CaughtUp })
	})
}

func TestTheSameOldCopyIsNoticedAgainAfterItsMemberWasReplaced(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		former := nodes[2].raftID()
		for _, backup := range []*node{nodes[2].successor(), nodes[2].successor()} {
			nodes[0].write("a", "b")
			synctest.Wait()
			nodes[2].kill()
			nodes[2] = backup.start()
			backup.await("a vote under a new Raft id", func(s Status) bool { return s.RaftID != former && s.Voting })
		}
		c.awaitWhole(3, nodes...)
	})
}

func TestAnOldCopyCannotHelpElectALeaderThatLacksCommittedEntries(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		backup := nodes[0].successor()
		nodes[0].write("on all")
		c.expect("on all")
		nodes[2].kill()
		nodes[0].write("on 1 and 2")
		nodes[0].kill()
		nodes[1].kill()
		one, three := backup.start(), nodes[2].successor().start()
		time.Sleep(10 * electionTimeout)
		if s := three.Status().Load(); s.Leader != -1 {
			c.Fatalf("without the entry: %+v", s)
		}
		c.awaitWhole(3, one, nodes[1].successor().start(), three)
		c.expect("on all", "on 1 and 2")
	})
}

func TestVotersCopiedAtDifferentMomentsFollowTheMostRecentLog(t *testing.T) {
	for name, order := range map[string][]int{"two": {1, 0}, "three": {1, 2, 0}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, int32(len(order)), func(c *cluster) {
				nodes, entries := c.form(0), numbered(3*len(order), 0)
				var copies []*node
				for i, copied := range order {
					nodes[0].write(entries[3*i : 3*i+3]...)
					synctest.Wait()
					copies = append(copies, nodes[copied].successor())
				}
				for _, n := range nodes {
					n.kill()
				}
				for _, n := range slices.Backward(copies) {
					n.start()
					time.Sleep(3 * electionTimeout)
				}
				c.leader(copies...).write("after")
				c.awaitWhole(len(order), copies...)
				c.expect(append(entries, "after")...)
			})
		})
	}
}

func TestASoleVoterFromAnOldCopyStopsAndHarmsNoLearner(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form(1)
		backup := nodes[0].successor()
		nodes[0].write("a")
		c.expect("a")
		nodes[0].kill()
		for range 3 { // As under a supervisor.
			backup.start().expectFailure(backup.store.String(), "only voter", "restore")
			backup = backup.successor()
		}
		nodes[0].successor().start()
		c.leader(c.running["node1"]).write("b")
		nodes[1].await("the voter", isCaughtUp)
		c.expect("a", "b")
	})
}

var storeDamage = map[string]func([]byte) []byte{
	"a flipped bit": func(file []byte) []byte { return bytes.ReplaceAll(file, []byte("precious"), []byte("pRecious")) },
	"shortened":     func(file []byte) []byte { return file[:3*os.Getpagesize()] },
	"zeroed":        func(file []byte) []byte { return make([]byte, len(file)) },
	"emptied":       func([]byte) []byte { return nil },
}

// damageFirst runs voters, the first of them on a real file, and describes
// that one's next life, on the damaged file.
func damageFirst(c *cluster, damage func([]byte) []byte) (nodes []*node, damaged []byte) {
	dir := c.TempDir()
	for _, seed := range c.seeds {
		n := c.node(seed.NodeID)
		if seed.NodeID == 1 {
			n.store = openStore(c.T, dir)
		}
		nodes = append(nodes, n.start())
	}
	c.awaitWhole(len(nodes), nodes...)
	nodes[0].write("precious")
	nodes[0].kill()
	path := nodes[0].store.String()
	file, err := os.ReadFile(path)
	must(c.T, err)
	damaged = damage(file)
	must(c.T, os.WriteFile(path, damaged, 0o600))
	nodes[0] = c.node(1)
	nodes[0].store = openStore(c.T, dir)
	return nodes, damaged
}

func TestADamagedStoreIsSetAsideAndFetchedAnew(t *testing.T) {
	for name, damage := range storeDamage {
		t.Run(name, func(t *testing.T) {
			simulate(t, 3, func(c *cluster) {
				nodes, damaged := damageFirst(c, damage)
				nodes[0].start()
				c.awaitWhole(3, nodes...)
				c.expect("precious")
				aside, _ := filepath.Glob(nodes[0].store.String() + ".*-stray")
				if len(aside) != 1 {
					c.Fatalf("set aside: %v", aside)
				}
				if kept, _ := os.ReadFile(aside[0]); !bytes.Equal(kept, damaged) {
					c.Error("the damaged file was changed")
				}
			})
		})
	}
}

func TestASoleVoterWithADamagedStoreStopsAndLeavesItAlone(t *testing.T) {
	for name, damage := range storeDamage {
		t.Run(name, func(t *testing.T) {
			simulate(t, 1, func(c *cluster) {
				nodes, damaged := damageFirst(c, damage)
				n := nodes[0]
				_, err := Start(n.settings, n.store, n.journal, nil, nil)
				expectWords(c.T, err, n.store.String(), "damaged", "restore")

				// Under another name, it has to ask before it knows that it is alone.
				n.settings.Seeds[0].Address = "alias:9093"
				n.store = openStore(c.T, filepath.Dir(n.store.String()))
				n.start().expectFailure(n.store.String(), "damaged", "restore")
				if after, _ := os.ReadFile(n.store.String()); !bytes.Equal(after, damaged) {
					c.Error("the file was changed")
				}
			})
		})
	}
}
