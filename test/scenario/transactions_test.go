package scenario

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/txntest"
)

func TestALateEndDoesNotEndTheNextTransaction(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		l := newLedger(t, c, txntest.Second)
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		lateCommit := p.finish(txntest.Commit)
		p.write("b")
		l.wantReply(l.send(1, lateCommit), kerr.ProducerFenced)
		l.hold(2, 1, "a")

		lateAbort := p.finish(txntest.Abort)
		p.write("c")
		c.Node(1).CutPower()
		p.awaitState("Ongoing")
		l.wantReply(l.send(3, lateAbort), kerr.ProducerFenced)
		p.write("d")
		p.finish(txntest.Commit)
		l.await(2, 0, "a", "c", "d")
	})
}

func TestAWriteThatArrivesAfterItsAbortIsRefused(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		late := p.next("late")
		p.finish(txntest.Abort)
		l.wantReply(l.send(2, late), kerr.TransactionAbortable, kerr.InvalidProducerEpoch)

		c.Node(2).CutPower()
		l.await(3, 0)
		l.Write("b")
		l.wantReply(l.send(3, late), kerr.TransactionAbortable, kerr.InvalidProducerEpoch)
		l.hold(3, 0, "b")
	})
}

func TestAWriteIsRefusedIfAMarkerComesBetweenItsVerificationAndItsAppend(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.begin()
		verdict := c.Hold(cluster.Replies(kmsg.AddPartitionsToTxn, 1, 2))
		late := l.send(2, p.next("late"))
		c.AwaitHeld(verdict)
		p.finish(txntest.Abort)
		verdict.Release()
		l.wantReply(late, kerr.InvalidTxnState, kerr.InvalidProducerEpoch)
		l.Write("a")
		l.hold(2, 0, "a")

		p.sequence = 0
		p.write("b")
		p.finish(txntest.Commit)
		l.await(2, 0, "a", "b")
	})
}

func TestAPartitionIsAddedOnlyOnceThatIsReplicatedAndThenOutlivesItsCoordinator(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		stalled := c.Hold(cluster.Requests(kmsg.Fetch, 3, 1))
		c.AwaitHeld(stalled)
		var adding *outcome
		write := p.next("a")
		if l.protocol == txntest.First {
			adding = l.send(1, p.Add(3, l.Name, 0))
		} else {
			adding = l.send(2, write)
		}
		time.Sleep(time.Second)
		if !adding.pending() || len(l.Stored(2)) > 0 {
			t.Fatal("the partition was added before the coordinator's followers knew")
		}
		stalled.Release()
		l.wantReply(adding, nil)

		c.Node(1).CutPower()
		l.insist(l.Topic, write)
		p.finish(txntest.Commit)
		l.await(2, 0, "a")
	})
}

func TestASuccessorFinishesADecidedCommitAndItsPredecessorsMarkerIsRefused(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		oldMarker, oldEpoch := c.Hold(cluster.Requests(kmsg.WriteTxnMarkers, 1, 2)), l.state.Partition().LeaderEpoch
		commit := p.decide(txntest.Commit)
		c.AwaitHeld(oldMarker)
		l.await(2, 1)

		c.Node(1).CutPower()
		l.await(2, 0, "a")
		l.insist(l.state, commit)

		p.write("b")
		oldMarker.Release()
		l.wantReply(l.send(2, p.Marker(1, txntest.Commit, int32(oldEpoch), l.Name, 0)), kerr.TransactionCoordinatorFenced)
		l.hold(2, 1, "a")
		p.finish(txntest.Abort)
		l.await(2, 0, "a")
	})
}

func TestADeposedCoordinatorDecidesNothing(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster, l ledger) {
		p := l.newTransactor("p", transactionTimeout)
		p.write("a")
		c.Node(1).IsolateFromNodes()
		doomed := l.send(1, p.End(l.protocol.EndTxn, txntest.Commit))
		l.state.AwaitLeader(3)
		c.Heal()
		l.wantReply(doomed, kerr.NotCoordinator, kerr.CoordinatorNotAvailable)
		l.hold(2, 1)

		l.state.AwaitISR(abc...)
		c.Node(3).Terminate()
		l.state.AwaitLeader(1)
		p.finish(txntest.Abort)
		l.await(2, 0)
	})
}

func TestATransactionIsAbortedAtItsTimeoutWhoeverCoordinatesIt(t *testing.T) {
	underEachTxnProtocol(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster, l ledger) {
		const timeout = time.Minute
		p := l.newTransactor("p", timeout)
		start := time.Now()
		p.write("a")
		l.Write("behind")
		time.Sleep(timeout / 2)
		p.write("b")
		c.Node(1).CutPower()
		l.await(2, 0, "behind")
		if took := time.Since(start); took < timeout || took > timeout+time.Second {
			t.Errorf("the transaction was aborted after %v", took)
		}

		p.awaitState("CompleteAbort")
		l.wantReply(l.send(2, p.next("late")), kerr.InvalidProducerEpoch)
		l.wantReply(l.send(3, p.End(l.protocol.EndTxn, txntest.Commit)), kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState)
		p = l.newTransactor("p", timeout)
		p.write("c")
		p.finish(txntest.Commit)
		l.await(2, 0, "behind", "c")
	})
}
