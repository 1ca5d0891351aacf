package scenario

import (
	"fmt"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

const spareDir = "/spare"

// withSpareDisk gives every broker a second log directory. A broker's first log goes to DataDir.
func withSpareDisk(shape cluster.Shape) cluster.Shape {
	shape.Settings = append(shape.Settings, "log.dirs="+cluster.DataDir+","+spareDir)
	return shape
}

var slowMoves = fmt.Sprint("replica.alter.log.dirs.io.max.bytes.per.second=", 100*kibibyte)

func askToMove(c *cluster.Cluster, broker int32, topic, dir string) error {
	request := &kmsg.AlterReplicaLogDirsRequest{Version: 2, Dirs: []kmsg.AlterReplicaLogDirsRequestDir{{
		Dir: dir, Topics: []kmsg.AlterReplicaLogDirsRequestDirTopic{{Topic: topic, Partitions: []int32{0}}},
	}}}
	return kerr.ErrorForCode(cluster.Ask[*kmsg.AlterReplicaLogDirsResponse](c, broker, request).Topics[0].Partitions[0].ErrorCode)
}

func beginMove(t *testing.T, c *cluster.Cluster, broker int32, topic *cluster.Topic, dir string) {
	t.Helper()
	if err := askToMove(c, broker, topic.Name, dir); err != nil {
		t.Fatal(err)
	}
}

// whereabouts is what DescribeLogDirs says of a broker's only partition.
type whereabouts struct {
	current, future string
	lag             int64
}

func locate(c *cluster.Cluster, broker int32) (w whereabouts) {
	for _, dir := range cluster.Ask[*kmsg.DescribeLogDirsResponse](c, broker, &kmsg.DescribeLogDirsRequest{Version: 4}).Dirs {
		for _, topic := range dir.Topics {
			if p := topic.Partitions[0]; p.IsFuture {
				w.future, w.lag = dir.Dir, p.OffsetLag
			} else {
				w.current = dir.Dir
			}
		}
	}
	return w
}

func awaitHome(c *cluster.Cluster, broker int32, dir string) {
	c.Await("the log to be in "+dir+" alone", func() bool { return locate(c, broker) == whereabouts{current: dir} })
}

func TestALeaderMovesBetweenDisksWithinItsThrottleWhileItTakesWrites(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController(slowMoves)), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.OfferBatch(1, -1, recordtest.Idempotent(1, 0, 0, "once")).Want(nil)
		fill(topic, 2000)
		start := time.Now()
		beginMove(t, c, 1, topic, spareDir)
		time.Sleep(5 * time.Second)
		early := locate(c, 1)
		topic.Write("meanwhile")
		time.Sleep(5 * time.Second)
		if later := locate(c, 1); early.future != spareDir || later.lag <= 0 || later.lag >= early.lag {
			t.Errorf("the move went from %+v to %+v", early, later)
		}

		stall(c, 3)
		waiting := topic.Offer(1, -1, "across the swap")
		awaitHome(c, 1, spareDir)
		wantAbout(t, "moving 2000 KiB", time.Since(start), 20*time.Second)
		c.Heal()
		waiting.Want(nil)
		if offset := topic.OfferBatch(1, -1, recordtest.Idempotent(1, 0, 0, "once")).Want(nil); offset != 0 || topic.Partition().PartitionEpoch != 0 {
			t.Errorf("a retry got offset %d, and the partition is %+v", offset, topic.Partition())
		}
		topic.Read()
		beginMove(t, c, 1, topic, cluster.DataDir)
		awaitHome(c, 1, cluster.DataDir)
	})
}

func TestAMoveSurvivesARestartARoleChangeAndATruncation(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.OneController(slowMoves)), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		stall(c, 2)
		stall(c, 3)
		for range 60 {
			topic.Offer(1, 1, strings.Repeat("x", 16*kibibyte)).Want(nil)
		}
		beginMove(t, c, 1, topic, spareDir)
		time.Sleep(3 * time.Second)
		c.Node(1).Kill()
		c.Heal()
		topic.AwaitLeader(2)
		fill(topic, 500)

		c.Node(1).Start()
		c.AwaitActive(1)
		awaitHome(c, 1, spareDir)
		beginMove(t, c, 1, topic, cluster.DataDir)
		awaitHome(c, 1, cluster.DataDir)
	})
}

func TestAPowerCutAtAnyStepOfAMoveLosesNothing(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.Combined(1)), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1}, "flush.messages=1")
		topic.Write("a", "b")
		n := c.Node(1)
		cuts := make(chan *memfs.FS, 1000)
		disk := n.Disk
		disk.SetHook(func(op memfs.Op) error {
			if op.Kind.Mutates() {
				cuts <- disk.PowerCut()
			}
			return nil
		})
		beginMove(t, c, 1, topic, spareDir)
		awaitHome(c, 1, spareDir)
		n.Kill()
		raft := n.Raft
		if len(cuts) < 10 {
			t.Fatalf("a move took only %d steps", len(cuts))
		}
		for len(cuts) > 0 {
			n.Disk, n.Raft = <-cuts, raft.Clone()
			n.Start()
			topic.Want("a", "b")
			c.Await("the move to end", func() bool { return locate(c, 1).future == "" })
			topic.Want("a", "b")
			n.Kill()
		}
		n.Start()
		c.AwaitReady()
		topic.Delete()
	})
}

func TestAMoveCanBeCancelledOrAskedForInAdvanceAndGoesWithItsTopic(t *testing.T) {
	cluster.Run(t, withSpareDisk(cluster.Combined(1, slowMoves)), func(t *testing.T, c *cluster.Cluster) {
		want := func(got, want error) {
			t.Helper()
			if kafka.ErrorCode(got) != kafka.ErrorCode(want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
		want(askToMove(c, 1, "t", "/nowhere"), kerr.LogDirNotFound)
		want(askToMove(c, 1, "t", spareDir), kerr.UnknownTopicOrPartition)
		topic := c.CreateTopic("t", []int32{1})
		awaitHome(c, 1, spareDir)
		fill(topic, 1000)

		beginMove(t, c, 1, topic, cluster.DataDir)
		beginMove(t, c, 1, topic, spareDir)
		time.Sleep(time.Minute)
		awaitHome(c, 1, spareDir)

		beginMove(t, c, 1, topic, cluster.DataDir)
		topic.Delete()
		c.Await("both logs to go", func() bool {
			_, err := c.Node(1).Disk.Stat(path.Join(spareDir, "t-0"))
			return err != nil && len(logDirs(t, c.Node(1))) == 0
		})
	})
}
