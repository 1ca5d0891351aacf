package scenario

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

// slowRepairs applies to topics with throttledFollowers.
var slowRepairs = fmt.Sprint("follower.replication.throttled.rate=", 64*kibibyte)

const throttledFollowers = "follower.replication.throttled.replicas=*"

func TestADamagedFollowerIsRepaired(t *testing.T) {
	for name, change := range map[string]func([]byte) []byte{
		"flipped": flip, "emptied": empty, "shortened": func(data []byte) []byte { return data[:len(data)-100] },
	} {
		for _, base := range []int{0, 4, 10} {
			if name == "flipped" && base == 10 {
				continue // It is not sealed.
			}
			t.Run(fmt.Sprint(name, base), func(t *testing.T) {
				cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
					r := newRotting(t, c, abc, minISR2)
					r.restartWith(3, base, change)
					r.awaitRepaired(3)
					c.Node(1).Terminate()
					c.Node(2).Terminate()
					r.AwaitLeader(3)
					r.Want(r.values...)
				})
			})
		}
	}
}

func TestADamagedLeaderResignsAndIsRepaired(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, minISR2)
		editFile(t, c.Node(1).Disk, r.segment(4), func(data []byte) { flip(data) })
		r.awaitRepaired(1)
		if p := r.Partition(); p.Leader != 2 || !c.Logged("the replica on node 1 is damaged") {
			t.Errorf("the leader is %d, after %+v", p.Leader, p.History)
		}
		r.Want(r.values...)
	})
}

func TestARepairKeepsTheOldCopyWithinItsThrottleAndThroughLeaderChanges(t *testing.T) {
	cluster.Run(t, cluster.OneController(slowRepairs), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, throttledFollowers)
		r.pad(1200)
		r.restartWith(3, 4, empty)
		kept := r.keeps(3)
		r.awaitUnderRepair(3)
		began := time.Now()
		time.Sleep(5 * time.Second)
		c.Node(1).Kill()
		r.AwaitLeader(2)
		r.add(2)
		time.Sleep(5 * time.Second)
		kept()
		if p := r.Partition(); r.copies(3) != 2 || slices.Contains(p.ISR, 3) || c.Node(3).Ready() == nil {
			t.Errorf("midway there are %d copies, the ISR is %v, and readiness is %v", r.copies(3), p.ISR, c.Node(3).Ready())
		}
		r.awaitRepaired(3)
		wantAbout(t, "the repair", time.Since(began), 20*time.Second)
	})
}

func TestARepairSurvivesACrashOrAPowerCutAtEachStep(t *testing.T) {
	for name, survivor := range map[string]func(*memfs.FS) *memfs.FS{"crash": (*memfs.FS).Clone, "power": (*memfs.FS).PowerCut} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
				r := newRotting(t, c, []int32{1, 3})
				n := c.Node(3)
				n.Terminate()
				r.rewrite(3, 4, empty)
				kept := r.keeps(3)

				var mu sync.Mutex
				var remains []*memfs.FS
				disk := n.Disk
				disk.SetHook(func(op memfs.Op) error {
					// The log's own crash tests cover the steps within the new copy.
					if op.Kind.Mutates() && (op.Kind == memfs.OpSyncDir || !strings.Contains(op.Path, "-future/")) {
						mu.Lock()
						defer mu.Unlock()
						remains = append(remains, survivor(disk))
					}
					return nil
				})
				n.Start()
				r.awaitRepaired(3)
				disk.SetHook(nil)
				n.Kill()

				mu.Lock()
				defer mu.Unlock()
				old, whole := 0, 0
				for _, remain := range remains {
					// Alone, it can only show what it has.
					n.Disk = remain
					n.Isolate()
					n.Start()
					time.Sleep(10 * time.Millisecond)
					if slices.Equal(r.Stored(3), r.values) {
						whole++
					} else {
						kept()
						old++
					}
					n.Rejoin()
					c.AwaitActive(3)
					r.awaitWhole(3)
					n.Kill()
				}
				if old < 3 || whole < 3 {
					t.Errorf("%d starts found the old copy, and %d the new", old, whole)
				}
			})
		})
	}
}

func TestARepairWaitsForRoom(t *testing.T) {
	const reserve = 1024 * kibibyte
	cluster.Run(t, cluster.OneController(fmt.Sprint("highwater.log.dir.reserve.bytes=", reserve)), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc)
		r.pad(300)
		n := c.Node(3)
		total, usable, _ := n.Disk.Usage(cluster.DataDir)
		n.Terminate()
		r.rewrite(3, 4, empty)
		n.Disk.SetCapacity(total - usable + reserve + 200*kibibyte)
		kept := r.keeps(3)
		n.Start()
		r.awaitDamaged(3)
		time.Sleep(10 * time.Second)
		if kept(); r.copies(3) != 1 || !c.Logged("waits for room for a second copy") {
			t.Errorf("there are %d copies, or nothing says why it waits", r.copies(3))
		}
		n.Disk.SetCapacity(total)
		r.awaitRepaired(3)
	})
}

func TestAMoveBetweenDisksWaitsForTheRepair(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController(slowRepairs)), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, throttledFollowers)
		r.pad(300)
		r.restartWith(3, 4, empty)
		r.awaitUnderRepair(3)
		beginMove(t, c, 3, r.Topic, spareDir)
		awaitHome(c, 3, spareDir)
		if c.Node(3).Metric(repairsDone) != 1 {
			t.Error("the damaged log was moved")
		}
		r.AwaitISR(abc...)
		c.Node(1).Terminate()
		c.Node(2).Terminate()
		r.AwaitLeader(3)
		r.Want(r.values...)
		r.Delete() // The final checks know one directory.
	})
}

func TestDeletingATopicEndsItsRepair(t *testing.T) {
	cluster.Run(t, cluster.OneController(slowRepairs), func(t *testing.T, c *cluster.Cluster) {
		r := newRotting(t, c, abc, throttledFollowers)
		r.pad(300)
		r.restartWith(3, 4, empty)
		r.awaitUnderRepair(3)
		r.Delete()
		c.Await("both copies to go", func() bool { return r.copies(3) == 0 && c.Node(3).Metric(underRepair) == 0 })
	})
}

func TestACoordinatorLoadsPastAHoleOnlyIfNoReplicaIsSound(t *testing.T) {
	for _, othersSound := range []bool{true, false} {
		t.Run(fmt.Sprint(othersSound), func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
				o := newOffsets(t, c, shortSegments, "min.compaction.lag.ms=3600000")
				r := &rotting{Topic: o.Topic, t: t, c: c}
				for i := range int64(6) {
					o.commit(1, fmt.Sprint("g", i), i)
					time.Sleep(1100 * time.Millisecond)
				}
				c.Node(3).Terminate()
				c.Node(2).Terminate()
				editFile(t, c.Node(1).Disk, r.segment(0), func(data []byte) { data[len(data)-2] ^= 1 })
				r.awaitDamaged(1)
				time.Sleep(time.Second)
				o.await(1, "g0", 0) // What it has loaded is still good.

				c.Node(1).Terminate()
				c.Node(1).Start()
				c.AwaitActive(1)
				if err := askForElection(c, o.Topic, 1, 1); err != nil {
					t.Fatal(err)
				}
				time.Sleep(10 * time.Second)
				if offset, err := o.fetch(1, "g0"); err == nil {
					t.Fatalf("the damaged coordinator shows offset %d", offset)
				}
				if othersSound {
					c.Node(2).Start()
					o.AwaitLeader(2)
					o.await(2, "g0", 0)
					return
				}
				for _, id := range []int32{2, 3} {
					r.rewrite(id, 0, empty)
					c.Node(id).Start()
				}
				o.await(1, "g5", 5)
				o.await(1, "g0", -1)
			})
		})
	}
}
