package scenario

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"highwater/internal/vfs/memfs"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

const flushEach = "log.flush.interval.messages=1"

// slowSyncs makes each sync of a segment whose path contains part take that
// long on the brokers, and counts them together.
func slowSyncs(c *cluster.Cluster, part string, each time.Duration, brokers ...int32) *atomic.Int64 {
	count := new(atomic.Int64)
	for _, id := range brokers {
		c.Node(id).Disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpSync && strings.Contains(op.Path, part) && strings.HasSuffix(op.Path, ".log") {
				count.Add(1)
				time.Sleep(each)
			}
			return nil
		})
	}
	return count
}

// timeOf returns the fake time that the writes take to be acknowledged.
func timeOf(writes ...*cluster.Write) time.Duration {
	began := time.Now()
	for _, w := range writes {
		w.Want(nil)
	}
	return time.Since(began)
}

func TestOneSyncCoversAllTheAppendsThatWaitForIt(t *testing.T) {
	for _, acks := range []int16{1, -1} {
		t.Run(fmt.Sprint("acks=", acks), func(t *testing.T) {
			cluster.Run(t, cluster.Separate(flushEach), func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc)
				syncs := slowSyncs(c, topic.Dir(), time.Second, abc...)
				var writes []*cluster.Write
				for i := range 64 {
					writes = append(writes, topic.Offer(1, acks, fmt.Sprint(i)))
					time.Sleep(time.Millisecond)
				}
				if stored := len(topic.Stored(1)); stored != 64 || !writes[0].Pending() {
					t.Errorf("during the first sync, %d appends are done, and the first is pending: %t", stored, writes[0].Pending())
				}
				timeOf(writes...)
				if got := syncs.Load(); got > 2*3 {
					t.Errorf("three replicas synced %d times", got)
				}
				c.Node(1).CutPower()
				if kept := len(topic.Stored(1)); kept != 64 {
					t.Errorf("the leader had synced %d of the 64 that it acknowledged", kept)
				}
			})
		})
	}
}

func TestTheLeaderSyncsWhileItsFollowersFetchAndSync(t *testing.T) {
	cluster.Run(t, cluster.Separate(flushEach), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		topic.Write("a")
		for _, slow := range [][]int32{{1}, {3}, abc} {
			slowSyncs(c, topic.Dir(), 0, abc...)
			slowSyncs(c, topic.Dir(), time.Second, slow...)
			if took := timeOf(topic.Offer(1, -1, "b")); took < time.Second || took > 1200*time.Millisecond {
				t.Errorf("with syncs of a second on %v, a write takes %v", slow, took)
			}
		}
	})
}

func TestAFollowerSyncsItsPartitionsSideBySideAndAStalledOneHoldsUpNoOther(t *testing.T) {
	cluster.Run(t, cluster.Separate(flushEach), func(t *testing.T, c *cluster.Cluster) {
		var topics []*cluster.Topic
		for i := range 10 {
			topics = append(topics, c.CreateTopic(fmt.Sprint("t", i), abc))
			topics[i].Write("a")
		}
		slowSyncs(c, cluster.DataDir, 10*time.Millisecond, 2, 3)
		var writes []*cluster.Write
		for _, topic := range topics {
			writes = append(writes, topic.Offer(1, -1, "b"))
		}
		if took := timeOf(writes...); took > 30*time.Millisecond {
			t.Errorf("ten partitions with syncs of 10 ms take %v", took)
		}

		slowSyncs(c, topics[0].Dir(), 3*time.Second, 2, 3)
		stalled := topics[0].Offer(1, -1, "c")
		time.Sleep(time.Second)
		if took := timeOf(topics[1].Offer(1, -1, "c")); took > 10*time.Millisecond || !stalled.Pending() {
			t.Errorf("beside a stalled sync a write takes %v, and the stalled one is pending: %t", took, stalled.Pending())
		}
		stalled.Want(nil)
	})
}

// blackout cuts the power of every node at once, and starts them again.
func blackout(c *cluster.Cluster) {
	for _, n := range c.Nodes() {
		n.CutPower()
	}
	for _, n := range c.Nodes() {
		n.Start()
	}
	c.AwaitReady()
}

func TestABlackoutUnderLoadLosesNoAcknowledgedWrite(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, flushEach), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		for round := range 3 {
			topic.Write("settled")
			for _, id := range abc {
				slowSyncs(c, topic.Dir(), time.Duration(3+(round+int(id))%3*4)*time.Millisecond, id)
			}
			var writes []*cluster.Write
			for i := range 50 {
				writes = append(writes, topic.Offer(topic.Partition().Leader, -1, fmt.Sprint(round, "-", i)))
				time.Sleep(time.Millisecond)
			}
			if writes[0].Pending() || !writes[49].Pending() {
				t.Fatal("the cut does not fall amid the writes")
			}
			blackout(c)
			topic.Read()
		}
	})
}

func TestABlackoutLosesNoCommittedOffset(t *testing.T) {
	cluster.Run(t, cluster.Separate(flushEach), func(t *testing.T, c *cluster.Cluster) {
		o := newOffsets(t, c)
		slowSyncs(c, o.Dir(), time.Second, abc...)
		o.commit(1, "g", 7)
		blackout(c)
		c.Await("a coordinator", func() bool { return len(o.Partition().ISR) == 3 })
		o.await(o.Partition().Leader, "g", 7)
	})
}

func TestABlackoutLosesNoDecidedTransaction(t *testing.T) {
	cluster.Run(t, cluster.Separate(flushEach), func(t *testing.T, c *cluster.Cluster) {
		l := newLedger(t, c, txntest.Second)
		p := l.newTransactor("p", transactionTimeout)
		slowSyncs(c, cluster.DataDir, 100*time.Millisecond, abc...)
		p.write("aborted")
		p.finish(false)
		p.write("committed")
		p.decide(true)
		blackout(c)
		p.awaitState("CompleteCommit")
		l.await(l.Partition().Leader, 0, "committed")
	})
}
