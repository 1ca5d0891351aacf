package scenario

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

const (
	smallVolume  = 2 << 20
	smallReserve = 200 << 10
	withReserve  = "highwater.log.dir.reserve.bytes=204800"
	fullDirs     = "highwater_log_dir_full"
	hog          = "/hog"
)

func shrinkVolumes(c *cluster.Cluster, ids ...int32) {
	for _, id := range ids {
		c.Node(id).Disk.SetCapacity(smallVolume)
	}
	time.Sleep(3 * time.Second) // Until they have been measured.
}

func freeBytes(n *cluster.Node) int64 {
	_, free, _ := n.Disk.Usage("/")
	return free
}

// leaveFree has another program take all but that much of a node's volume.
func leaveFree(t *testing.T, n *cluster.Node, bytes int64) {
	t.Helper()
	file, err := n.Disk.Create(hog)
	if err == nil {
		err = errors.Join(vfs.Occupy(file, freeBytes(n)-bytes), file.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
}

func awaitFull(c *cluster.Cluster, n *cluster.Node, directories float64) {
	c.Await(fmt.Sprint(directories, " full directories"), func() bool { return n.Metric(fullDirs) == directories })
}

// writeUntilRefused takes no time, so no periodic check can come to its help.
func writeUntilRefused(t *testing.T, topics ...*cluster.Topic) {
	t.Helper()
	for i := range smallVolume / kibibyte {
		topic := topics[i%len(topics)]
		_, err := topic.Offer(topic.Partition().Leader, -1, strings.Repeat("x", 16*kibibyte)).Result()
		if errors.Is(err, kerr.KafkaStorageError) {
			return
		} else if err != nil {
			t.Fatal(err)
		}
	}
	t.Fatal("no write was refused")
}

func TestAFullDiskRefusesWritesAtItsReserveAndResumesWhenRoomIsMade(t *testing.T) {
	for name, makeRoom := range map[string]func(*testing.T, *cluster.Cluster, *cluster.Topic){
		"DeleteRecords": func(t *testing.T, c *cluster.Cluster, bulk *cluster.Topic) {
			if got := deleteBefore(c, bulk, -1); got.ErrorCode != 0 {
				t.Fatal(kerr.ErrorForCode(got.ErrorCode))
			}
		},
		"deleting a topic": func(_ *testing.T, _ *cluster.Cluster, bulk *cluster.Topic) { bulk.Delete() },
		"retention": func(t *testing.T, c *cluster.Cluster, bulk *cluster.Topic) {
			bulk.AllowLoss()
			changeSetting(t, c, 1, bulk.Name, "retention.ms=1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			// Two directories share the volume.
			cluster.Run(t, withSpareDisk(cluster.Combined(1, withReserve)), func(t *testing.T, c *cluster.Cluster) {
				node := c.Node(1)
				bulk, kept := c.CreateTopic("bulk", []int32{1}), c.CreateTopic("kept", []int32{1})
				shrinkVolumes(c, 1)
				writeUntilRefused(t, bulk, kept)
				if free := freeBytes(node); free < smallReserve*9/10 || free > smallReserve+16*kibibyte+100 {
					t.Errorf("%d bytes are free, and the reserve is %d", free, smallReserve)
				}
				if node.Metric(fullDirs) == 0 || !c.Logged("a directory is full") {
					t.Error("no metric or no log line says that the disk is full")
				}
				writeUntilRefused(t, bulk)
				writeUntilRefused(t, kept)
				held := kept.Read()
				time.Sleep(20 * time.Second)
				kept.Offer(1, 1, "refused").Want(kerr.KafkaStorageError)
				if err := askToMove(c, 1, kept.Name, cluster.DataDir); !errors.Is(err, kerr.KafkaStorageError) {
					t.Errorf("a move to a full directory got %v", err)
				}

				began := time.Now()
				makeRoom(t, c, bulk)
				awaitFull(c, node, 0)
				if took := time.Since(began); took > 10*time.Second {
					t.Errorf("writes resumed after %v", took)
				}
				kept.Write("more")
				kept.Want(append(held, "more")...)
			})
		})
	}
}

func TestAFullDiskStaysFullUntilThereIsRoomToSpare(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, withReserve), func(t *testing.T, c *cluster.Cluster) {
		node, topic := c.Node(1), c.CreateTopic("t", []int32{1})
		shrinkVolumes(c, 1)
		leaveFree(t, node, smallReserve-1)
		awaitFull(c, node, 1)
		leaveFree(t, node, smallReserve*11/10)
		time.Sleep(20 * time.Second)
		topic.Offer(1, 1, "refused").Want(kerr.KafkaStorageError)
		leaveFree(t, node, smallReserve*13/10)
		topic.Write("a")
		topic.Want("a")
	})
}

func TestCompactionMakesRoomOnAFullDisk(t *testing.T) {
	cluster.Run(t, cluster.Combined(1, withReserve), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1}, "cleanup.policy=compact", "max.compaction.lag.ms=20000")
		shrinkVolumes(c, 1)
		for c.Node(1).Metric(fullDirs) == 0 {
			_, _ = topic.OfferBatch(1, 1, keyed("key="+strings.Repeat("x", 16*kibibyte))).Result()
		}
		awaitFull(c, c.Node(1), 0)
		topic.OfferBatch(1, 1, keyed("key=last")).Want(nil)
		topic.Delete() // The final check would write without a key.
	})
}

func TestAFullReplicaGivesWayAtOnceAndReturnsUnaided(t *testing.T) {
	for victim, rest := range map[int32][]int32{1: {2, 3}, 2: {1, 3}} {
		t.Run(fmt.Sprint("broker ", victim), func(t *testing.T) {
			cluster.Run(t, cluster.OneController(withReserve), func(t *testing.T, c *cluster.Cluster) {
				node, topic := c.Node(victim), c.CreateTopic("t", abc, minISR2)
				shrinkVolumes(c, victim)
				began := time.Now()
				fill(topic, smallVolume/kibibyte)
				if took := time.Since(began); took > time.Second {
					t.Errorf("the writes were held for %v", took)
				}
				topic.AwaitISR(rest...)
				epoch := topic.Partition().PartitionEpoch
				time.Sleep(20 * time.Second)
				if p := topic.Partition(); p.PartitionEpoch != epoch || p.Leader != rest[0] || !c.Logged("is on a full disk") {
					t.Errorf("the partition did not rest at epoch %d: %+v", epoch, p)
				}
				node.Disk.SetCapacity(4 * smallVolume)
				topic.AwaitISR(1, 2, 3)
			})
		})
	}
}

func TestOffsetsAreCommittedWhileEveryDiskIsFull(t *testing.T) {
	cluster.Run(t, cluster.OneController(withReserve), func(t *testing.T, c *cluster.Cluster) {
		o := newOffsets(t, c)
		shrinkVolumes(c, abc...)
		for _, id := range abc {
			leaveFree(t, c.Node(id), smallReserve*9/10)
			awaitFull(c, c.Node(id), 1)
			time.Sleep(time.Second)
			o.commit(1, "g", int64(id))
		}
		leaveFree(t, c.Node(1), smallReserve/4)
		o.await(2, "g", 3)
		for _, id := range abc {
			removeDirectory(t, c.Node(id), hog)
		}
	})
}

func TestATransactionEndsWhileEveryDiskIsFull(t *testing.T) {
	underEachTxnProtocol(t, cluster.OneController(withReserve), func(t *testing.T, c *cluster.Cluster, l ledger) {
		shrinkVolumes(c, abc...)
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		for _, id := range abc {
			leaveFree(t, c.Node(id), smallReserve*9/10)
			awaitFull(c, c.Node(id), 1)
		}
		time.Sleep(3 * time.Second)
		p.finish(txntest.Commit)
		l.await(l.Partition().Leader, 0, "a")
		for _, id := range abc {
			removeDirectory(t, c.Node(id), hog)
		}
	})
}

func TestANodeOutlivesAVolumeWithNoByteLeftAndStartsOnIt(t *testing.T) {
	for name, stop := range map[string]func(*cluster.Node){"stopped": (*cluster.Node).Terminate, "killed": (*cluster.Node).Kill} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(1), func(t *testing.T, c *cluster.Cluster) {
				node, topic := c.Node(1), c.CreateTopic("t", []int32{1})
				node.Disk.SetCapacity(100 << 20)
				fill(topic, 128)
				held := topic.Read()
				leaveFree(t, node, 10)
				topic.Offer(1, 1, "torn").Want(kerr.KafkaStorageError)
				time.Sleep(70 * time.Second)
				late := c.CreateTopic("late", []int32{1})
				stop(node)
				leaveFree(t, node, 0)
				node.Start()
				c.AwaitActive(1)
				topic.Want(held...)
				topic.Offer(1, 1, "refused").Want(kerr.KafkaStorageError)

				removeDirectory(t, node, hog)
				late.Write("a")
				topic.Write("b")
				topic.Want(append(held, "b")...)
				if node.Metric(offlineDirs)+node.Metric(offlineReplicas) > 0 {
					t.Error("something is offline")
				}
			})
		})
	}
}

func TestAnExceededQuotaFailsNothingAndEndsUnaided(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		node, topic := c.Node(1), c.CreateTopic("t", abc, minISR2)
		fill(topic, 128)
		node.Disk.SetHook(func(op memfs.Op) error {
			if slices.Contains([]memfs.Kind{memfs.OpWrite, memfs.OpCreate, memfs.OpMkdir}, op.Kind) {
				return syscall.EDQUOT
			}
			return nil
		})
		topic.Write("a")
		homeless := c.CreateTopic("new", abc, minISR2)
		homeless.Write("b")
		epoch := topic.Partition().PartitionEpoch
		time.Sleep(70 * time.Second)
		if p := topic.Partition(); p.PartitionEpoch != epoch || p.Leader != 2 || node.Metric(fullDirs) != 1 {
			t.Errorf("the partition did not rest at epoch %d: %+v", epoch, p)
		}
		node.Disk.SetHook(nil)
		topic.AwaitISR(1, 2, 3)
		homeless.AwaitISR(1, 2, 3)
	})
}

func TestTheRaftStoreGetsTheBallastAndThenWaitsForRoom(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, c *cluster.Cluster) {
		node := c.Node(1)
		node.Disk.SetCapacity(100 << 20)
		var waits atomic.Int32
		node.SetRaftHook(func() error {
			if freeBytes(node) == 0 {
				waits.Add(1)
				return &fs.PathError{Op: "write", Path: "raft.db", Err: syscall.ENOSPC}
			}
			return nil
		})
		topic := c.CreateTopic("t", []int32{1})
		time.Sleep(70 * time.Second)
		for round := range int32(3) { // The other program takes whatever is released.
			leaveFree(t, node, 0)
			changeSetting(t, c, 1, topic.Name, fmt.Sprint("retention.ms=", 100000000+round))
			if waits.Load() != round+1 {
				t.Errorf("the store was refused %d times", waits.Load())
			}
		}

		removeDirectory(t, node, cluster.DataDir+"/.highwater-ballast")
		leaveFree(t, node, 0)
		changed := sendSetting(t, c, 1, topic.Name, "retention.ms=200000000")
		c.Await("the store to wait", func() bool { return waits.Load() > 10 })
		removeDirectory(t, node, hog)
		if err := <-changed; err != nil {
			t.Error(err)
		}
	})
}
