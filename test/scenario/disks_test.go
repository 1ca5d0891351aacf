package scenario

import (
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

const (
	// A broker's first log goes to frailDir, and its second to sturdyDir.
	frailDir, sturdyDir = cluster.DataDir, "/sturdy"

	offlineDirs     = "kafka_log_logmanager_offlinelogdirectorycount"
	offlineReplicas = "kafka_server_replicamanager_offlinereplicacount"
)

func withFrailDisks(settings ...string) cluster.Shape {
	return cluster.OneController(append(settings, "log.dirs="+frailDir+","+sturdyDir, "metadata.log.dir=/meta")...)
}

// breakFrailDisk fails those operations in it, or all, and counts the attempts.
func breakFrailDisk(n *cluster.Node, kinds ...memfs.Kind) *atomic.Int32 {
	attempts := new(atomic.Int32)
	n.Disk.SetHook(func(op memfs.Op) error {
		if !strings.HasPrefix(op.Path, frailDir) || len(kinds) > 0 && !slices.Contains(kinds, op.Kind) {
			return nil
		}
		attempts.Add(1)
		return syscall.EIO
	})
	return attempts
}

func removeDirectory(t *testing.T, n *cluster.Node, dir string) {
	t.Helper()
	if err := n.Disk.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
}

func wantNoLogIn(t *testing.T, n *cluster.Node, dir string, topic *cluster.Topic) {
	t.Helper()
	if _, err := n.Disk.Stat(dir + "/" + topic.Name + "-0"); err == nil {
		t.Fatalf("node %d has a log of %s in %s", n.ID, topic.Name, dir)
	}
}

func restartRepaired(c *cluster.Cluster, n *cluster.Node) {
	n.Terminate()
	n.Disk.SetHook(nil)
	n.Start()
	c.AwaitActive(n.ID)
}

func TestAFailedDirectoryHandsItsPartitionsOverWhileTheOtherServesOn(t *testing.T) {
	for name, fail := range map[string]func(*testing.T, *cluster.Node, *cluster.Topic){
		"a failed write": func(_ *testing.T, n *cluster.Node, topic *cluster.Topic) {
			breakFrailDisk(n, memfs.OpWrite)
			topic.Offer(n.ID, -1, "refused").Want(kerr.KafkaStorageError)
		},
		"vanished": func(t *testing.T, n *cluster.Node, _ *cluster.Topic) { removeDirectory(t, n, frailDir) },
		"replaced": func(t *testing.T, n *cluster.Node, _ *cluster.Topic) {
			removeDirectory(t, n, frailDir)
			if err := n.Disk.MkdirAll(frailDir); err != nil {
				t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
				frail, sturdy := c.CreateTopic("frail", abc, minISR2), c.CreateTopic("other", abc, minISR2)
				frail.Write("a")
				node, began := c.Node(1), time.Now()
				fail(t, node, frail)
				frail.AwaitLeader(2)
				if took := time.Since(began); took > 10*time.Second {
					t.Errorf("the hand-over took %v", took)
				}

				frail.Write("b")
				frail.Offer(1, -1, "refused").Want(kerr.KafkaStorageError)
				sturdy.Offer(1, -1, "served").Want(nil)
				epoch := frail.Partition().PartitionEpoch
				time.Sleep(time.Minute)
				if p := frail.Partition(); p.PartitionEpoch != epoch || slices.Contains(p.ISR, 1) {
					t.Errorf("the partition did not stay at epoch %d without broker 1: %+v", epoch, p)
				}
				listed := cluster.Ask[*kmsg.MetadataResponse](c, 3, &kmsg.MetadataRequest{Version: 12}).Topics
				if got := listed[0].Partitions[0].OfflineReplicas; !slices.Equal(got, []int32{1}) || len(listed[1].Partitions[0].OfflineReplicas) > 0 {
					t.Errorf("Metadata lists %+v", listed)
				}
				described := cluster.Ask[*kmsg.DescribeTopicPartitionsResponse](c, 3, kmsg.NewPtrDescribeTopicPartitionsRequest()).Topics
				if got := described[0].Partitions[0].OfflineReplicas; !slices.Equal(got, []int32{1}) {
					t.Errorf("DescribeTopicPartitions lists %v as offline", got)
				}
				bytesIn := node.Metric("kafka_server_brokertopicmetrics_bytesin_total", "frail")
				if got := [3]float64{node.Metric(offlineDirs), node.Metric(offlineReplicas), bytesIn}; got != [3]float64{1, 1, 0} {
					t.Errorf("offline directories, offline replicas and the topic's bytes are %v", got)
				}
				wantNoLogIn(t, node, sturdyDir, frail)
				c.CreateTopic("new", []int32{1}).Write("x")

				restartRepaired(c, node)
				frail.AwaitISR(1, 2, 3)
				frail.Want("a", "b")
			})
		})
	}
}

func TestAFailedFsyncIsNeitherAcknowledgedNorTriedAgain(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2, "flush.messages=1")
		topic.Write("a")
		time.Sleep(2*time.Minute + time.Millisecond) // Until no checkpoint is due, nor a probe of the disk.
		syncs := breakFrailDisk(c.Node(1), memfs.OpSync, memfs.OpSyncDir)
		if _, err := topic.Offer(1, -1, "unsynced").Result(); err == nil {
			t.Error("the write was acknowledged")
		}
		topic.AwaitLeader(2)
		topic.Write("b")
		time.Sleep(2 * time.Minute)
		restartRepaired(c, c.Node(1))
		if got := syncs.Load(); got != 1 {
			t.Errorf("%d syncs were tried", got)
		}
	})
}

func TestAFailedDirectoryEndsWhatWaitsOnIt(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		hold, began := stall(c, 3), time.Now()
		waiting := topic.Offer(1, -1, "b")
		topic.AwaitStored(1, "a", "b")
		removeDirectory(t, c.Node(1), frailDir)
		if _, err := waiting.Result(); err == nil || time.Since(began) > 10*time.Second {
			t.Errorf("after %v the write got %v", time.Since(began), err)
		}
		hold.Release()
		restartRepaired(c, c.Node(1))
	})
}

func TestALogInAFailedDirectoryIsNotRecreatedEmptyEvenAfterARestart(t *testing.T) {
	for name, known := range map[string]bool{"its placement is known": true, "its placement is not known": false} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
				hold := c.Hold(cluster.Requests(kmsg.AssignReplicasToDirs, 1, anyNode))
				topic := c.CreateTopic("t", []int32{1})
				if known {
					hold.Release()
					c.AwaitPlacements()
				}
				topic.Write("only copy")
				node := c.Node(1)
				node.Kill()
				breakFrailDisk(node)
				node.Start()
				c.AwaitActive(1)
				time.Sleep(time.Minute)

				topic.AwaitLeader(-1)
				wantNoLogIn(t, node, sturdyDir, topic)
				if !c.Logged("a log directory has failed") || !c.Logged("only an offline replica may hold") {
					t.Error("the logs do not say what failed, and why the partition waits")
				}
				topic.Offer(1, -1, "refused").Want(kerr.KafkaStorageError)
				hold.Release()
				restartRepaired(c, node)
				topic.Want("only copy")
			})
		})
	}
}

func TestAReplicaLosesItsPlaceEvenIfTheControllerNeverHearsWhereItIs(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(_ *testing.T, c *cluster.Cluster) {
		c.Hold(cluster.Requests(kmsg.AssignReplicasToDirs, 1, anyNode))
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		breakFrailDisk(c.Node(1))
		topic.AwaitLeader(2)
		topic.AwaitISR(2, 3)
		restartRepaired(c, c.Node(1))
	})
}

func TestHeartbeatsAloneTakeAPlacedReplicaOffline(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		c.AwaitPlacements()
		c.Hold(cluster.Requests(kmsg.AssignReplicasToDirs, 1, anyNode))
		breakFrailDisk(c.Node(1))
		topic.AwaitLeader(2)
		restartRepaired(c, c.Node(1))
	})
}

func TestOnlyTheReplicasOfAFailedOrReplacedDirectoryLoseTheirTrust(t *testing.T) {
	for name, story := range map[string]func(*testing.T, *cluster.Cluster, *cluster.Topic){
		"replaced while stopped": func(t *testing.T, c *cluster.Cluster, _ *cluster.Topic) {
			c.Node(1).Terminate()
			removeDirectory(t, c.Node(1), frailDir)
		},
		"failed before the stop, and then repaired": func(_ *testing.T, c *cluster.Cluster, frail *cluster.Topic) {
			breakFrailDisk(c.Node(1))
			c.Await("the replica to be offline", func() bool { return len(frail.Partition().Offline) > 0 })
			c.Node(1).Terminate()
			c.Node(1).Disk.SetHook(nil)
		},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
				frail, sturdy := c.CreateTopic("frail", []int32{1, 2}, minISR2), c.CreateTopic("other", []int32{1, 2}, minISR2)
				frail.Write("a")
				sturdy.Write("b")
				c.AwaitPlacements()
				c.Node(2).Terminate()
				story(t, c, frail)
				c.Node(1).Start()
				c.AwaitActive(1)

				sturdy.AwaitLeader(1)
				if p := frail.Partition(); p.Leader != -1 || !slices.Equal(p.ELR, []int32{2}) {
					t.Errorf("the partition does not wait for broker 2 alone: %+v", p)
				}
				c.Node(2).Start()
				frail.AwaitStored(1, "a")
			})
		})
	}
}

func TestATopicThatWasRecreatedWhileADirectoryHadFailedSurvivesItsRepair(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(_ *testing.T, c *cluster.Cluster) {
		old := c.CreateTopic("t", []int32{1})
		old.Write("old")
		breakFrailDisk(c.Node(1))
		old.AwaitLeader(-1)
		old.Delete()
		c.Await("the deletion", func() bool { return c.Image().Topic("t") == nil })
		recreated := c.CreateTopic("t", []int32{1})
		recreated.Write("new")
		restartRepaired(c, c.Node(1))
		recreated.Want("new")
	})
}

func TestANodeStopsWithoutItsMetadataDirectoryOrAnyLogDirectory(t *testing.T) {
	for name, gone := range map[string][]string{"metadata": {"/meta"}, "logs": {frailDir, sturdyDir}} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
				for _, dir := range gone {
					removeDirectory(t, c.Node(1), dir)
				}
				select {
				case err := <-c.Node(1).Failed():
					if !slices.ContainsFunc(gone, func(dir string) bool { return strings.Contains(err.Error(), dir) }) {
						t.Errorf("the reason names no directory: %v", err)
					}
				case <-time.After(10 * time.Second):
					t.Error("the node went on")
				}
				c.Node(1).Wipe()
			})
		})
	}
}
