package txn

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
)

func TestNoMarkerLeavesBeforeItsOutcomeHasCommitted(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.add(p, t0, nil)
		w.change(func() { w.uncommitted = true })
		w.end(keeping, p, commit, kerr.CoordinatorNotAvailable)
		w.wantMarkers()
		w.change(func() { w.uncommitted = false })
		w.wantMarkers(marker(p, commit, false, 0, t0))
	})
}

func TestAnOutcomeThatWasLostSendsNoMarker(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.add(p, t0, nil)
		w.change(func() { w.uncommitted = true })
		w.end(keeping, p, commit, kerr.CoordinatorNotAvailable)
		w.failOver(1)
		w.wantMarkers()
		w.end(keeping, p, abort, nil)
		w.wantMarkers(marker(p, abort, false, 1, t0))
	})
}

func TestASuccessorFinishesTheMarkers(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.verify(p, true, t0, nil)
		w.failOver(0)
		w.verify(p, true, t1, nil)
		release := w.holdMarkers()
		next := w.end(bumping, p, commit, nil)
		w.failOver(0)
		w.advance(2 * timeout)

		w.wantState(prepareCommit)
		w.end(bumping, p, commit, kerr.ConcurrentTransactions)
		w.add(next, t0, kerr.ConcurrentTransactions)
		w.verify(next, false, t0, kerr.ConcurrentTransactions)
		w.init(nobody, kerr.ConcurrentTransactions)

		release()
		w.wantMarkers(marker(next, commit, true, 2, t0), marker(next, commit, true, 2, t1))
		w.equal(w.end(bumping, p, commit, nil), next)
	})
}

func TestTheLastRecordIsRetriedWithoutSendingMarkersAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.add(p, t0, nil)
		release := w.holdMarkers()
		w.end(keeping, p, commit, nil)
		w.change(func() { w.rig.FailWrites(kerr.CoordinatorNotAvailable) })
		release()
		w.wantState(prepareCommit)
		w.change(func() { w.rig.FailWrites(nil) })
		w.wantState(completeCommit)
		w.wantMarkers(marker(p, commit, false, 0, t0))
	})
}

func TestAPartitionWithALaterEpochDoesNotHoldUpTheOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.equal(w.addAt(3, p, t0, t1), []int16{0, 0})
		w.change(func() { w.refusals[t0] = kerr.InvalidProducerEpoch })
		w.end(keeping, p, abort, nil)
		w.wantMarkers(marker(p, abort, false, 0, t1))
		w.wantState(completeAbort)
	})
}

func TestTheNextTransactionWaitsForMarkersInsteadOfBackingOff(t *testing.T) {
	inWorld(t, func(w *world) {
		p, began := w.init(nobody, nil), time.Now()
		for range 100 {
			w.verify(p, true, t0, nil)
			p = w.end(bumping, p, commit, nil)
		}
		w.equal(time.Since(began), time.Duration(0))
	})
}

func BenchmarkTransaction(b *testing.B) {
	w := newWorld(b)
	p := w.init(nobody, nil)
	for b.Loop() {
		w.verify(p, true, t0, nil)
		p = w.end(bumping, p, commit, nil)
	}
}
