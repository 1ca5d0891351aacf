package scenario

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
	"highwater/test/txntest"
)

func TestTheLastStableOffsetWaitsForAMarkerToBeReplicated(t *testing.T) {
	underEachTxnProtocol(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		c.AwaitHeld(c.Hold(cluster.Requests(kmsg.Fetch, 3, 2)))
		p.decide(txntest.Commit)
		c.Await("the leader to store the marker", func() bool { return len(l.Stored(2)) == 2 })
		l.hold(2, 1)
		l.hold(1, 1)
		if state := p.state(); state != "PrepareCommit" {
			t.Errorf("with its marker unreplicated, the transaction is in the state %s", state)
		}

		// The next leader never saw the marker, and is sent it again.
		c.Node(2).CutPower()
		l.AwaitLeader(3)
		l.await(3, 0, "a")
		p.awaitState("CompleteCommit")
	})
}

// interleave leaves a long aborted transaction around short ones of both
// outcomes, a segment to each write, and returns the committed values.
func (l ledger) interleave() (committed []string) {
	long, short := l.newTransactor("long", transactionTimeout), l.newTransactor("short", transactionTimeout)
	for i := range 6 {
		value, commit := fmt.Sprint("short", i), i%2 == 0
		long.write(fmt.Sprint("long", i))
		time.Sleep(2 * time.Second)
		short.write(value)
		time.Sleep(2 * time.Second)
		if short.finish(commit); commit {
			committed = append(committed, value)
		}
	}
	long.finish(txntest.Abort)
	long.write("last")
	long.finish(txntest.Commit)
	return append(committed, "last")
}

const shortSegments = "segment.ms=1000"

func TestEveryReplicaListsAbortsAcrossSegmentsBeforeAndAfterARestart(t *testing.T) {
	underEachTxnProtocol(t, racked(rackAware), func(_ *testing.T, c *cluster.Cluster, l ledger) {
		committed := l.interleave()
		open := l.newTransactor("open", transactionTimeout)
		open.write("open")
		for _, stop := range []func(*cluster.Node){(*cluster.Node).Terminate, (*cluster.Node).CutPower} {
			for _, id := range abc {
				l.await(id, 1, committed...)
				stop(c.Node(id))
				c.Node(id).Start()
				c.AwaitReady()
				l.await(id, 1, committed...)
			}
		}
		open.finish(txntest.Commit)
		for _, id := range abc {
			l.await(id, 0, append(committed, "open")...)
		}
	}, shortSegments)
}

func TestAFetchThatWaitsAtAFollowerIsAnsweredAtTheCommit(t *testing.T) {
	underEachTxnProtocol(t, racked(rackAware), func(t *testing.T, _ *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		l.await(3, 1)
		request := l.FetchRequest(0)
		request.IsolationLevel, request.MaxWaitMillis, request.Rack = 1, 60_000, "rack3"
		fetch := l.send(3, request)
		time.Sleep(5 * time.Second)
		p.finish(txntest.Commit)
		time.Sleep(time.Second)
		if fetch.pending() || fetch.err != nil {
			t.Fatal("the fetch has not succeeded")
		}
		if got, _ := txntest.Committed(fetch.reply.(*kmsg.FetchResponse).Topics[0].Partitions[0]); !slices.Equal(got, []string{"a"}) {
			t.Errorf("the follower showed %q", got)
		}
	})
}

func TestOpenAndAbortedTransactionsMoveBetweenDisks(t *testing.T) {
	underEachTxnProtocol(t, withSpareDisk(cluster.OneController()), func(t *testing.T, c *cluster.Cluster, l ledger) {
		committed := l.interleave()
		kept, dropped := l.newTransactor("kept", transactionTimeout), l.newTransactor("dropped", transactionTimeout)
		kept.write("before")
		dropped.write("before")
		for _, id := range []int32{2, 3} {
			beginMove(t, c, id, l.Topic, spareDir)
			c.Await("the old log to go", func() bool { return len(l.Stored(id)) == 0 })
			l.await(id, 2, committed...)
		}
		kept.write("after")
		dropped.finish(txntest.Abort)
		kept.finish(txntest.Commit)
		committed = append(committed, "before", "after")
		l.await(2, 0, committed...)
		c.Node(2).CutPower()
		c.Node(2).Start()
		c.AwaitReady()
		for _, id := range []int32{2, 3} {
			l.await(id, 0, committed...)
			beginMove(t, c, id, l.Topic, cluster.DataDir)
		}
	}, shortSegments)
}

func TestCompactionFlipsNoTransactionOnAReplicaThatWasAway(t *testing.T) {
	underEachTxnProtocol(t, cluster.OneController("log.cleaner.backoff.ms=1000"), func(t *testing.T, c *cluster.Cluster, l ledger) {
		p, q := l.newTransactor("p", transactionTimeout), l.newTransactor("q", transactionTimeout)
		p.write("committed")
		q.write("aborted")
		c.Node(3).Terminate()
		l.AwaitISR(1, 2)

		// Without the first two markers, broker 3 would apply the next two, which say the opposite.
		p.finish(txntest.Commit)
		q.finish(txntest.Abort)
		l.OfferBatch(2, -1, keyed("committed=overwritten")).Want(nil)
		time.Sleep(time.Minute)
		if stored := l.Stored(2); slices.Contains(stored, "aborted") || slices.Contains(stored, "committed") {
			t.Fatalf("the leader has not compacted %q", stored)
		}
		p.write("aborted later")
		p.finish(txntest.Abort)
		q.write("committed later")
		q.finish(txntest.Commit)

		c.Node(3).Start()
		l.AwaitISR(abc...)
		c.Node(2).Terminate()
		l.AwaitLeader(3)
		l.OfferBatch(3, -1, keyed("last=last")).Want(nil)
		got, err := l.look(3)
		got.values = slices.DeleteFunc(got.values, func(value string) bool { return value == "committed" }) // until it compacts
		if err != nil || got.withheld != 0 || !slices.Equal(got.values, []string{"overwritten", "committed later", "last"}) {
			t.Errorf("broker 3 shows %+v (%v)", got, err)
		}

		c.Node(2).Start()
		l.AwaitISR(abc...)
		for _, id := range abc {
			c.Await("only the marker that still has records to stay", func() bool { return l.markers(id) == 1 })
			l.await(id, 0, "overwritten", "committed later", "last")
		}
		l.Delete() // The final checks would write a record without a key.
	}, "cleanup.policy=compact", "max.compaction.lag.ms=2000", "delete.retention.ms=2000")
}

func TestMetricsShowTheOldestOpenTransactionAndWhatItHoldsBack(t *testing.T) {
	underEachTxnProtocol(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster, l ledger) {
		want := func(broker int32, age time.Duration, lag kafka.Offset) {
			t.Helper()
			gotAge := c.Node(broker).Metric("highwater_oldest_open_transaction_age_seconds")
			gotLag := c.Node(broker).Metric("highwater_last_stable_offset_max_lag")
			if math.Abs(gotAge-age.Seconds()) > 1 || gotLag != float64(lag) {
				t.Errorf("broker %d shows an age of %v s and a lag of %v, want %v and %d", broker, gotAge, gotLag, age, lag)
			}
		}
		old, young := l.newTransactor("old", transactionTimeout), l.newTransactor("young", transactionTimeout)
		want(2, 0, 0)
		start := time.Now()
		old.write("a", "b")
		time.Sleep(time.Minute)
		young.write("c")
		time.Sleep(10 * time.Second)
		want(2, 70*time.Second, 3)

		c.Node(2).CutPower()
		l.AwaitLeader(3)
		l.Write("d")
		want(3, time.Since(start), 4)
		old.finish(txntest.Abort)
		want(3, time.Since(start)-time.Minute, 3)
		young.finish(txntest.Commit)
		want(3, 0, 0)
	})
}
