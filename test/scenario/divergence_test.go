package scenario

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/memnet"
)

const firstSegment = "00000000000000000000.log"

// carriesRecords matches a leader's fetch replies to a follower that hold records.
func carriesRecords(leader, follower int32) func(memnet.Frame) bool {
	return func(f memnet.Frame) bool {
		if !cluster.Replies(kmsg.Fetch, leader, follower)(f) {
			return false
		}
		return slices.ContainsFunc(f.Response().(*kmsg.FetchResponse).Topics, func(t kmsg.FetchResponseTopic) bool {
			return len(t.Partitions[0].RecordBatches) > 0
		})
	}
}

func TestLeadersThatAlternateAndWriteAloneConverge(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2}, "unclean.leader.election.enable=true")
		topic.Write("shared")
		c.Node(2).Terminate()
		leader := int32(1)
		for _, values := range [][]string{{"a1", "a2", "a3"}, {"b1"}, {}, {"b2", "b3"}, {"a4"}, {}} {
			topic.AwaitLeader(leader)
			c.AwaitReady()
			for _, value := range values {
				topic.Offer(leader, 1, value).Want(nil)
			}
			c.Node(leader).Terminate()
			leader = 3 - leader
			c.Node(leader).Start()
		}
		topic.AwaitLeader(1)
		c.Node(2).Start()
		topic.AwaitStored(2, "shared", "a1", "a2", "a3", "a4")
		if c.Node(2).Metric("highwater_truncations_below_high_watermark_total") == 0 {
			t.Error("cutting committed records raised no alarm")
		}
	})
}

func TestAForeignTailIsNeitherProgressNorCommitted(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3}, minISR2)
		stall(c, 2)
		stall(c, 3)
		for _, value := range []string{"x", "y", "z"} {
			topic.Offer(1, 1, value).Want(nil)
		}
		c.Node(1).Kill()
		c.Heal()
		topic.Write("a", "b")

		verdict := c.Hold(cluster.Replies(kmsg.Fetch, 2, 1))
		c.Node(1).Start()
		time.Sleep(10 * time.Second)
		if isr := topic.Partition().ISR; verdict.Count() == 0 || slices.Contains(isr, 1) {
			t.Fatalf("after %d replies the ISR is %v", verdict.Count(), isr)
		}
		c.Hold(carriesRecords(2, 1))
		verdict.Release()
		topic.AwaitStored(1)
		if got := topic.ReadFrom(1); len(got) > 0 || c.Logged("below the high watermark") {
			t.Errorf("the follower took a high watermark for its foreign tail, and shows %q", got)
		}
	})
}

func TestAFetchReplyFromAnEarlierEpochIsDiscarded(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		// This keeps broker 3's fetcher for broker 1 alive, and waiting for the reply.
		c.CreateTopic("other", []int32{1, 3}, "min.insync.replicas=1")
		stall(c, 2)
		old := c.Hold(carriesRecords(1, 3))
		topic.Offer(1, 1, "stale").Want(nil)
		c.AwaitHeld(old)
		c.Node(1).Isolate()
		topic.AwaitLeader(2)
		old.Release()
		c.Heal()
		topic.Write("a")
		topic.AwaitStored(3, "a")
	})
}

func editFile(t *testing.T, disk *memfs.FS, name string, edit func([]byte)) {
	t.Helper()
	data, err := vfs.ReadFile(disk, name)
	if err != nil {
		t.Fatal(err)
	}
	edit(data)
	file, err := disk.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteAt(data, 0); err != nil {
		t.Fatal(err)
	}
}

func TestOneCorruptPartitionStallsNoOther(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		corrupt, healthy := c.CreateTopic("corrupt", []int32{1, 2}), c.CreateTopic("healthy", []int32{1, 2}, minISR2)
		fetches := stall(c, 2)
		corrupt.Offer(1, 1, "a").Want(nil)
		flip := func() {
			editFile(t, c.Node(1).Disk, path.Join(corrupt.Dir(), firstSegment), func(data []byte) { data[len(data)-2] ^= 1 })
		}
		flip()
		fetches.Release()
		start := time.Now()
		healthy.Write("a", "b", "c")
		if got := corrupt.Stored(2); len(got) > 0 || time.Since(start) > time.Second {
			t.Errorf("the follower stored %q, and the healthy writes took %v", got, time.Since(start))
		}
		flip()
		corrupt.AwaitStored(2, "a")
	})
}

func TestBatchesAboveAFollowersLimitsReplicateFairly(t *testing.T) {
	shape := cluster.Separate("replica.fetch.max.bytes=100", "replica.fetch.response.max.bytes=100")
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		busy, quiet := c.CreateTopic("busy", []int32{1, 2}), c.CreateTopic("quiet", []int32{1, 2})
		big := strings.Repeat("x", 10_000)
		fetches := stall(c, 2)
		for range 20 {
			busy.Offer(1, 1, big).Want(nil)
		}
		quiet.Offer(1, 1, big).Want(nil)
		sent := 0
		c.Hold(func(f memnet.Frame) bool {
			if carriesRecords(1, 2)(f) {
				sent++
			}
			return sent > 3 && cluster.Replies(kmsg.Fetch, 1, 2)(f)
		})
		fetches.Release()
		quiet.AwaitStored(2, big)
		if got := len(busy.Stored(2)); got != 2 {
			t.Errorf("the busy partition got %d of three replies", got)
		}
	})
}

func TestAFollowerThatOnlyHadToCutLearnsTheHighWatermark(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		stall(c, 2)
		stall(c, 3)
		time.Sleep(time.Second)
		topic.Offer(1, 1, "foreign").Want(nil)
		c.Node(1).Kill() // Before it has checkpointed its high watermark.
		c.Heal()
		topic.AwaitLeader(2)
		time.Sleep(time.Second)

		c.Node(1).Start()
		topic.AwaitISR(1, 2, 3)
		time.Sleep(10 * time.Second)
		if got := topic.ReadFrom(1); !slices.Equal(got, []string{"a"}) {
			t.Errorf("the follower shows %q", got)
		}
	})
}
