package txn

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
	"highwater/internal/kafka"
)

func TestTheFirstProtocolKeepsItsEpoch(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.equal(p, producer{firstID, 0})
		w.verify(p, false, t0, kerr.TransactionAbortable)
		w.add(p, t0, nil)
		w.verify(p, false, t0, nil)
		w.verify(p, false, t1, kerr.TransactionAbortable)
		w.want(w.AddOffsetsToTxn(ctx, &kmsg.AddOffsetsToTxnRequest{TransactionalID: testID, ProducerID: p.id, Group: "g"}).ErrorCode, nil)
		w.end(keeping, p, commit, nil)
		offsets := kafka.TopicPartition{Topic: kafka.OffsetsTopic, Partition: 'g' % 4}
		w.wantMarkers(marker(p, commit, false, 0, offsets), marker(p, commit, false, 0, t0))

		w.end(keeping, p, commit, nil)
		w.end(keeping, p, abort, kerr.InvalidTxnState)
		w.verify(p, false, t0, kerr.TransactionAbortable)
		w.add(p, t1, nil)
		w.end(keeping, p, abort, nil)
		w.wantMarkers(marker(p, abort, false, 0, t1))
	})
}

func TestALateEndCannotEndTheNextTransaction(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.init(nobody, nil)
		w.verify(first, true, t0, nil)
		second := w.end(bumping, first, commit, nil)
		w.equal(second, first.plus(1))
		w.wantMarkers(marker(second, commit, true, 0, t0))

		w.failOver(0)
		w.equal(w.end(bumping, first, commit, nil), second)
		w.end(bumping, first, abort, kerr.InvalidTxnState)
		w.verify(first, true, t0, kerr.ProducerFenced)

		w.verify(second, true, t1, nil)
		w.end(bumping, first, commit, kerr.ProducerFenced)
		w.wantMarkers()
		w.wantState(ongoing)
	})
}

func TestAnAbortOfNothingStillBumpsTheEpoch(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.equal(w.end(bumping, p, abort, nil), p.plus(1))
		w.equal(w.end(bumping, p.plus(1), abort, nil), p.plus(2))
		w.end(bumping, p.plus(2), commit, kerr.InvalidTxnState)
		w.wantMarkers()
	})
}

func TestANewProducerAbortsAndFencesTheOldOne(t *testing.T) {
	inWorld(t, func(w *world) {
		old := w.init(nobody, nil)
		w.add(old, t0, nil)
		w.equal(w.init(nobody, nil), old.plus(2))
		w.wantMarkers(marker(old.plus(1), abort, true, 0, t0))

		w.add(old.plus(2), t0, nil)
		w.init(old, kerr.ProducerFenced)
		w.wantState(ongoing)
	})
}

func TestARepeatedBumpGetsTheSameEpoch(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		for range 3 {
			w.equal(w.init(p, nil), p.plus(1))
		}
		w.equal(w.init(nobody, nil), p.plus(2))
		w.init(p, kerr.ProducerFenced)
		w.init(p.plus(1), kerr.ProducerFenced)
	})
}

func TestBadRequestsGetTheirVersionsErrorAndWriteNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		stranger := producer{7, 0}
		w.add(stranger, t0, kerr.InvalidProducerIDMapping)
		w.verify(stranger, false, t0, kerr.InvalidProducerIDMapping)
		w.end(bumping, stranger, abort, kerr.InvalidProducerIDMapping)
		old, p := w.init(nobody, nil), w.init(nobody, nil)
		before := w.records()

		for version, want := range map[int16]error{1: kerr.InvalidProducerEpoch, 2: kerr.ProducerFenced} {
			w.want(w.addAt(version, old, t0)[0], want)
			w.end(version, old, commit, want)
			w.want(w.AddOffsetsToTxn(ctx, &kmsg.AddOffsetsToTxnRequest{Version: version, TransactionalID: testID, ProducerID: old.id}).ErrorCode, want)
			req := initRequest(testID, old)
			req.Version = version + 2
			w.want(w.InitProducerID(ctx, req).ErrorCode, want)
		}
		for _, version := range []int16{keeping, bumping} {
			w.end(version, stranger, commit, kerr.InvalidProducerIDMapping)
			w.end(version, p.plus(1), commit, kerr.ProducerFenced)
			w.end(version, p, commit, kerr.InvalidTxnState)
		}
		w.end(keeping, p, abort, kerr.InvalidTxnState)
		w.init(stranger, kerr.ProducerFenced)
		w.init(producer{p.id, -1}, kerr.InvalidRequest)
		for _, id := range []string{"", strings.Repeat("x", maxIDBytes+1)} {
			w.want(w.InitProducerID(ctx, initRequest(id, nobody)).ErrorCode, kerr.InvalidRequest)
		}
		for _, ms := range []int32{-1, 0, int32(w.settings.MaxTimeout.Milliseconds()) + 1} {
			req := initRequest(testID, nobody)
			req.TransactionTimeoutMillis = ms
			w.want(w.InitProducerID(ctx, req).ErrorCode, kerr.InvalidTransactionTimeout)
		}
		w.equal(w.addAt(3, p, t0, kafka.TopicPartition{Topic: "t", Partition: 4}, kafka.TopicPartition{Topic: kafka.OffsetsTopic}),
			[]int16{kerr.OperationNotAttempted.Code, kerr.UnknownTopicOrPartition.Code, kerr.TopicAuthorizationFailed.Code})
		w.verify(p, true, kafka.TopicPartition{Topic: kafka.TransactionsTopic}, kerr.TopicAuthorizationFailed)
		w.equal(w.records(), before)
	})
}

func TestABrokersTransactionsAreJudgedOneByOne(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		other := w.InitProducerID(ctx, initRequest("other", nobody))
		w.add(p, t1, nil)
		topics := []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: "gone", Partitions: []int32{0}}, {Topic: "t", Partitions: []int32{0, 1}}}
		resp := w.AddPartitionsToTxn(ctx, &kmsg.AddPartitionsToTxnRequest{Version: 5, Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{
			{TransactionalID: testID, ProducerID: p.id, VerifyOnly: true, Topics: topics},
			{TransactionalID: "other", ProducerID: other.ProducerID, Topics: topics},
		}})
		got := map[string][]int16{}
		for _, txn := range resp.Transactions {
			for _, topic := range txn.Topics {
				for _, partition := range topic.Partitions {
					got[txn.TransactionalID] = append(got[txn.TransactionalID], partition.ErrorCode)
				}
			}
		}
		unknown := kerr.UnknownTopicOrPartition.Code
		w.equal(got, map[string][]int16{testID: {unknown, kerr.TransactionAbortable.Code, 0}, "other": {unknown, 0, 0}})
	})
}

func TestATransactionTooLargeToEndIsRefused(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		partitions := make([]kafka.TopicPartition, maxOngoingBytes/4)
		for i := range partitions {
			partitions[i] = kafka.TopicPartition{Topic: "t", Partition: int32(i)}
		}
		err := w.shards.Do(ctx, testID, func(sh *shard, s *coordinator.Step) error { return sh.add(s, testID, p, partitions, firstProtocol) })
		w.want(errorCode(err, true), kerr.UnknownServerError)
		w.wantState(empty)
	})
}

func TestTheLastEpochRotatesTheID(t *testing.T) {
	old, fresh := producer{7, lastEpoch}, producer{firstID, 0}
	t.Run("at InitProducerId", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.equal(w.init(w.startAt(old), nil), fresh)
			w.equal(w.init(old, nil), fresh)
			w.add(old, t0, kerr.InvalidProducerIDMapping)
		})
	})
	t.Run("at EndTxn", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.verify(w.startAt(old), true, t0, nil)
			release := w.holdMarkers()
			w.equal(w.end(bumping, old, commit, nil), fresh)
			w.verify(fresh, true, t0, kerr.ConcurrentTransactions)
			w.failOver(0)
			release()
			w.wantMarkers(marker(old.plus(1), commit, true, 1, t0))
			w.failOver(0)
			w.equal(w.end(bumping, old, commit, nil), fresh)
			w.verify(fresh, true, t0, nil)
		})
	})
	t.Run("at a timeout", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.add(w.startAt(old), t0, nil)
			w.advance(timeout)
			w.wantMarkers(marker(old.plus(1), abort, true, 0, t0))
			w.equal(w.init(old, nil), fresh)
		})
	})
	t.Run("at a fence", func(t *testing.T) {
		inWorld(t, func(w *world) {
			w.add(w.startAt(old), t0, nil)
			w.equal(w.init(nobody, nil), fresh.plus(1))
			w.wantMarkers(marker(old.plus(1), abort, true, 0, t0))
			w.init(old, kerr.ProducerFenced)
		})
	})
}

func TestATransactionIsAbortedOneTimeoutAfterItBegan(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.add(p, t0, nil)
		w.advance(timeout - time.Millisecond)
		w.add(p, t1, nil)
		w.failOver(0)
		w.wantState(ongoing)

		w.change(func() { w.rig.FailWrites(kerr.CoordinatorNotAvailable) })
		w.advance(time.Millisecond)
		w.wantMarkers()
		w.change(func() { w.rig.FailWrites(nil) })
		w.advance(abortRetryPause)
		w.wantMarkers(marker(p.plus(1), abort, true, 1, t0), marker(p.plus(1), abort, true, 1, t1))
		w.end(keeping, p, commit, kerr.ProducerFenced)
		w.end(bumping, p, commit, kerr.InvalidTxnState)
		w.equal(w.init(p, nil), p.plus(1))
	})
}

func TestAnEndedTransactionDoesNotTimeOut(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.init(nobody, nil)
		w.add(p, t0, nil)
		w.end(keeping, p, commit, nil)
		w.advance(2 * timeout)
		w.wantState(completeCommit)
	})
}

func TestOnlyIdleIDsExpire(t *testing.T) {
	inWorld(t, func(w *world) {
		w.InitProducerID(ctx, initRequest("idle", nobody))
		req := initRequest(testID, nobody)
		req.TransactionTimeoutMillis = int32(w.settings.MaxTimeout.Milliseconds())
		w.add(producer{w.InitProducerID(ctx, req).ProducerID, 0}, t0, nil)
		w.advance(expiration - time.Second)
		w.equal(w.listed(func(*kmsg.ListTransactionsRequest) {}), []string{testID, "idle"})
		w.advance(time.Second)
		w.failOver(0)
		w.equal(w.listed(func(*kmsg.ListTransactionsRequest) {}), []string{testID})
	})
}
