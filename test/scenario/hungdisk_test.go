package scenario

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
)

const (
	hungDirs    = "highwater_log_dir_hung"
	hangTimeout = 30 * time.Second
	shortLag    = "replica.lag.time.max.ms=10000"
)

// hang blocks those operations in a directory, or all, until answer is called.
func hang(n *cluster.Node, dir string, kinds ...memfs.Kind) (wait func() error, answer func()) {
	answered := make(chan struct{})
	wait = func() error { <-answered; return nil }
	n.Disk.SetHook(func(op memfs.Op) error {
		if strings.HasPrefix(op.Path, dir) && (len(kinds) == 0 || slices.Contains(kinds, op.Kind)) {
			return wait()
		}
		return nil
	})
	return wait, sync.OnceFunc(func() { close(answered) })
}

func within(t *testing.T, limit time.Duration, what string, do func()) {
	t.Helper()
	began := time.Now()
	do()
	if took := time.Since(began); took > limit {
		t.Errorf("%s took %v", what, took)
	}
}

func TestALeaderWhoseDiskHangsResignsAndEvictsNobody(t *testing.T) {
	for name, kinds := range map[string][]memfs.Kind{
		"everything": nil, "reads": {memfs.OpRead}, "syncs": {memfs.OpSync},
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, withFrailDisks(shortLag), func(t *testing.T, c *cluster.Cluster) {
				frail, sturdy := c.CreateTopic("frail", abc, minISR2), c.CreateTopic("other", abc, minISR2)
				frail.Write("a")
				node, began := c.Node(1), time.Now()
				_, answer := hang(node, frailDir, kinds...)
				defer answer()
				frail.Offer(1, -1, "stuck")
				sturdy.Offer(1, -1, "behind it")
				c.Await("the hand-over", func() bool {
					if isr := slices.Concat(frail.Partition().ISR, sturdy.Partition().ISR); len(isr) < 5 {
						t.Fatalf("after %v the ISRs are %v", time.Since(began), isr)
					}
					return frail.Partition().Leader != 1
				})
				if took := time.Since(began); took < hangTimeout || took > hangTimeout+8*time.Second {
					t.Errorf("the hand-over came after %v", took)
				}
				if node.Metric(hungDirs, frailDir) != 1 || node.Metric(hungDirs) != 1 || !c.Logged("disk does not answer") {
					t.Error("no metric or no log line names the disk")
				}

				within(t, 3*time.Second, "work beside the hung disk", func() {
					frail.Write("b")
					sturdy.Offer(1, -1, "served").Want(nil)
					fresh := c.CreateTopic("new", abc)
					fresh.Offer(1, -1, "served").Want(nil)
					fresh.Delete()
					cluster.Ask[*kmsg.MetadataResponse](c, 1, &kmsg.MetadataRequest{Version: 12})
					cluster.Ask[*kmsg.DescribeLogDirsResponse](c, 1, &kmsg.DescribeLogDirsRequest{Version: 4})
				})
				time.Sleep(80 * time.Second)
				frail.AwaitISR(2, 3)
				if p := sturdy.Partition(); p.LeaderEpoch != 0 || len(p.ISR) != 3 {
					t.Errorf("the other directory's partition is %+v", p)
				}
				answer()
				frail.AwaitISR(1, 2, 3)
			})
		})
	}
}

func TestAFollowersHungDiskHoldsUpNoFetchOrderOrDeletionOfItsOtherDisk(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		var topics []*cluster.Topic // on the frail disk and the sturdy one in turn
		for i := range 4 {
			topics = append(topics, c.CreateTopic(fmt.Sprint("t", i), abc, minISR2))
		}
		frail, sturdy, doomed := topics[0], topics[1], topics[2]
		_, answer := hang(c.Node(2), frailDir)
		defer answer()
		frail.Offer(1, -1, "stuck")
		time.Sleep(time.Millisecond)

		// All this comes long before the disk counts as hung.
		within(t, 5*time.Second, "work beside the hung disk", func() {
			sturdy.Write("a")
			deleteBefore(c, sturdy, 1)
			sturdy.Write("b")
			doomed.Delete()
			doomed = c.CreateTopic(doomed.Name, abc, minISR2)
			c.Node(1).Kill()
			sturdy.AwaitLeader(2)
			sturdy.Write("c")
		})
		frail.AwaitLeader(3)
		doomed.AwaitLeader(3)
		if p := sturdy.Partition(); p.Leader != 2 || p.LeaderEpoch != 1 {
			t.Errorf("the other directory's partition is %+v", p)
		}
		answer()
		frail.AwaitISR(2, 3)
		doomed.AwaitISR(2, 3)
		doomed.Write("d")
		doomed.Want("d")
		doomed.Delete() // The final check would look for it in the first directory.
	})
}

func TestAnIdleControllerWhoseMetadataDiskHangsLosesItsOffice(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic, former := c.CreateTopic("t", abc), c.Controller()
		wait, answer := hang(former, cluster.DataDir, memfs.OpSync)
		defer answer()
		former.SetRaftHook(wait)
		within(t, hangTimeout+10*time.Second, "the change of office", func() {
			c.Await("another controller", func() bool { return c.Controller() != former })
		})
		c.CreateTopic("new", abc).Write("a")
		if epoch := topic.Partition().LeaderEpoch; epoch != 0 {
			t.Errorf("the leader epoch is %d", epoch)
		}
	})
}

func TestANodeWhoseOnlyDiskHangsLosesItsOfficeAndItsLeaderships(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		former := c.Controller()
		topic := c.CreateTopic("t", append([]int32{former.ID}, allBut(former.ID)...), minISR2)
		topic.Write("a")
		wait, answer := hang(former, cluster.DataDir)
		defer answer()
		former.SetRaftHook(wait)
		topic.Offer(former.ID, -1, "stuck")
		within(t, hangTimeout+10*time.Second, "the hand-over", func() {
			c.Await("another leader", func() bool { return topic.Partition().Leader != former.ID })
			topic.Write("b")
		})
		if c.Controller() == former {
			t.Error("it is still the controller")
		}
		time.Sleep(time.Minute)
		topic.Write("c")
		answer()
		topic.AwaitISR(1, 2, 3)
	})
}
