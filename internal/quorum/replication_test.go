package quorum

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/peer"
	"highwater/test/memnet"
)

func raftTraffic(from, to string) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool { return f.Key == peer.KeyRaftMessages && f.Client == from && f.Server == to }
}

func TestConcurrentProposalsReachEveryMemberWithoutATick(t *testing.T) {
	simulate(t, 5, func(c *cluster) {
		leader := c.form(2)[0]
		c.within(time.Nanosecond, "replication", func() {
			var outcomes []<-chan error
			for _, entry := range numbered(50, 0) {
				outcomes = append(outcomes, leader.offer(entry))
			}
			for _, outcome := range outcomes {
				if err := <-outcome; err != nil {
					c.Fatal(err)
				}
			}
			index, err := leader.Propose(c.Context(), leader.Status().Load().Term, []byte("last"))
			if applied := leader.journal.read(); err != nil || len(applied) != 51 || index != leader.journal.index {
				c.Fatalf("got index %d and %v, with %d entries applied", index, err, len(applied))
			}
			c.expect(leader.journal.read()...)
		})
	})
}

func TestIdleClusterSendsOnlyHeartbeatsAndStoresNothing(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(1)
		time.Sleep(2*electionTimeout + tick/2)
		before, _ := nodes[1].store.Load()
		var frames atomic.Int32
		c.net.Observe(func(memnet.Frame) { frames.Add(1) })
		time.Sleep(10 * tick)
		after, _ := nodes[1].store.Load()
		if got, want := frames.Load(), int32(10*3*2); got != want || !reflect.DeepEqual(after.Head, before.Head) {
			c.Errorf("%d frames, want %d; head went from %+v to %+v", got, want, before.Head, after.Head)
		}
	})
}

func TestLaggingMemberCatchesUpBySnapshotInChunks(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		nodes[2].kill()
		entries := numbered(60, maxPartBytes/16)
		nodes[0].write(entries...)
		time.Sleep(electionTimeout) // Entries that still wait for node 3 are dropped.
		if stored, _ := nodes[0].store.Load(); len(stored.Entries) > 25 {
			c.Errorf("the leader still stores %d entries", len(stored.Entries))
		}

		// Only one chunk gets through, and then the transfer is broken off.
		var chunks atomic.Int32
		hold := c.net.Hold(func(f memnet.Frame) bool {
			if len(f.Body) > maxPartBytes+200 {
				c.Errorf("a frame of %d bytes", len(f.Body))
			}
			return len(f.Body) > maxPartBytes && chunks.Add(1) >= 2
		})
		three := nodes[2].successor().start()
		ctx, cancel := context.WithTimeout(c.Context(), patience)
		defer cancel()
		if err := hold.Await(ctx); err != nil {
			c.Fatalf("no snapshot came; it has %d entries and %+v", len(three.journal.read()), three.Status().Load())
		}
		synctest.Wait()
		if s := three.Status().Load(); s.CaughtUp {
			c.Errorf("with half a snapshot: %+v", s)
		}
		hold.Drop()
		three.await("the snapshot", isCaughtUp)
		c.expect(entries...)
		if three.journal.restored < 40 {
			c.Errorf("it restored snapshot %d", three.journal.restored)
		}

		three.restart().await("its own snapshot", isCaughtUp)
		c.expect(entries...)
	})
}

func TestEntryLargerThanAFrameIsReplicated(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		entries := numbered(2, 3*maxPartBytes)
		c.form(0)[0].write(entries...)
		c.expect(entries...)
	})
}

func TestPeerThatReadsNothingDelaysNobody(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		c.net.Isolate("node3")
		entries := numbered(6, memnet.BufferBytes/4)
		c.within(time.Nanosecond, "writing", func() { nodes[0].write(entries...) })
		time.Sleep(3 * electionTimeout)
		c.net.HealAll()
		// CaughtUp will not do: the first message to arrive may date from before the writes.
		for deadline := time.Now().Add(patience); len(nodes[2].journal.read()) < len(entries) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		c.expect(entries...)
	})
}

func TestStalledStateMachineKeepsLeadership(t *testing.T) {
	simulate(t, 3, func(c *cluster) {
		nodes := c.form(0)
		before := nodes[0].Status().Load()
		nodes[0].journal.gate.Lock()
		outcome := nodes[0].offer("a")
		time.Sleep(5 * electionTimeout)
		if s := nodes[0].Status().Load(); !s.Active || s.Term != before.Term || len(outcome) > 0 {
			c.Errorf("stalled: %+v, with %d outcomes", s, len(outcome))
		}
		nodes[0].journal.gate.Unlock()
		if err := <-outcome; err != nil {
			c.Error(err)
		}
		c.expect("a")
	})
}

func TestReplayPublishesNeitherActiveNorCaughtUpEarly(t *testing.T) {
	for _, voters := range []int32{1, 3} {
		simulate(t, voters, func(c *cluster) {
			nodes := c.form(0)
			nodes[0].write("a", "b")
			last := nodes[voters-1]
			last.kill()
			n := last.successor()
			n.journal.gate.Lock()
			n.start()
			time.Sleep(3 * electionTimeout)
			if s := n.Status().Load(); s.Active || s.CaughtUp || s.Leader != 1 {
				c.Errorf("during replay: %+v", s)
			}
			if err := <-n.offer("early"); !errors.Is(err, ErrNotLeader) {
				c.Errorf("proposing during replay: %v", err)
			}
			n.journal.gate.Unlock()
			n.await("the end of replay", isCaughtUp)
			c.expect("a", "b")
		})
	}
}

func TestUnknownRecordStopsTheNode(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		n := c.form(0)[0]
		if err := <-n.offer(unknownRecord); !errors.Is(err, ErrOutcomeUnknown) {
			c.Errorf("proposing: %v", err)
		}
		n.expectFailure(unknownRecord)
	})
}

// fullDisk is a store that refuses to save once full is set.
type fullDisk struct {
	*Memory
	full atomic.Bool
}

func (d *fullDisk) Save(update Update) error {
	if d.full.Load() {
		return errors.New("no space left")
	}
	return d.Memory.Save(update)
}

func TestFailedSaveStopsTheNodeAndAppliesNothing(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		n, disk := c.node(1), &fullDisk{Memory: NewMemory()}
		n.store = disk
		c.leader(n.start())
		disk.full.Store(true)
		if err := <-n.offer("a"); !errors.Is(err, ErrOutcomeUnknown) {
			c.Errorf("proposing: %v", err)
		}
		c.expect()
		n.expectFailure(disk.String(), "no space left")
		if s := n.Status().Load(); s.Active {
			c.Errorf("after the failure: %+v", s)
		}
	})
}

func TestOutcomesHoldUnderRandomFaults(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			simulate(t, 5, func(c *cluster) {
				random, nodes := rand.New(rand.NewPCG(seed, 0)), c.form(1)
				outcomes := make(map[string]<-chan error)
				wipes := 2 // More could leave no quorum.
				for step := range 40 {
					for _, n := range nodes {
						entry := fmt.Sprint(step, " at ", n.name())
						outcomes[entry] = n.offer(entry)
					}
					switch i := random.IntN(len(nodes)); random.IntN(6) {
					case 0:
						c.net.Isolate(nodes[i].name())
					case 1:
						c.net.CutOneWay(nodes[i].name(), nodes[(i+1)%len(nodes)].name())
					case 2:
						nodes[i] = nodes[i].restart()
					case 3:
						if wipes--; wipes >= 0 {
							nodes[i].kill()
							nodes[i] = c.node(int32(i + 1)).start()
						}
					default:
						c.net.HealAll()
					}
					time.Sleep(time.Duration(random.Int64N(int64(electionTimeout))))
				}
				c.net.HealAll()
				time.Sleep(5 * electionTimeout)
				c.awaitWhole(5, nodes...)
				leader := c.leader(nodes...)
				leader.write("healed")
				applied := leader.journal.read()
				c.expect(applied...)
				for entry, outcome := range outcomes {
					err, present := <-outcome, slices.Contains(applied, entry)
					if !errors.Is(err, ErrOutcomeUnknown) && present != (err == nil) {
						c.Errorf("%q ended with %v, but applied is %v", entry, err, present)
					}
				}
			})
		})
	}
}
