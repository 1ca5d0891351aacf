package wire

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/test/txntest"
)

// wantRefusedByCoordinator tries every request that names a producer, in every version.
// Those from before PRODUCER_FENCED get INVALID_PRODUCER_EPOCH in its place.
func (p transactor) wantRefusedByCoordinator(err *kerr.Error, what string) {
	p.t.Helper()
	old := err
	if err.Code == kerr.ProducerFenced.Code {
		old = kerr.InvalidProducerEpoch
	}
	for _, v := range p.versions(kmsg.AddPartitionsToTxn, 0) {
		wantCode(p.t, p.add(v, 1)[1], since(v, 2, err, old), what, "AddPartitionsToTxn", v)
	}
	for _, v := range p.versions(kmsg.AddOffsetsToTxn, 0) {
		wantCode(p.t, p.addOffsets(v, "g"), since(v, 2, err, old), what, "AddOffsetsToTxn", v)
	}
	for _, v := range p.versions(kmsg.EndTxn, 0) {
		for _, commit := range []bool{txntest.Commit, txntest.Abort} {
			got := p.end(v, commit)
			wantCode(p.t, got.ErrorCode, since(v, 2, err, old), what, "EndTxn", v)
			want(p.t, []int64{got.ProducerID, int64(got.ProducerEpoch)}, []int64{-1, -1}, what, "EndTxn", v)
		}
	}
}

func TestAFencedProducerIsRefusedEverywhere(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.awaitCoordinator("g")
		old := c.newTransactor("fenced")
		old.put(txntest.First.Produce, 0, "abandoned")
		p := old.successor()
		p.put(txntest.First.Produce, 0, "open")
		p.writesNothing(func() {
			old.wantRefusedByCoordinator(kerr.ProducerFenced, "an old epoch")
			for _, v := range c.versions(kmsg.InitProducerID, 3) {
				refusal := kmsg.InitProducerIDResponse{
					Version: v, ErrorCode: since(v, 4, kerr.ProducerFenced, kerr.InvalidProducerEpoch).Code, ProducerID: -1, ProducerEpoch: -1,
				}
				stranger := txntest.Producer{Name: p.Name, ID: p.ID + 1, Epoch: p.Epoch}
				want(t, *p.init(stranger.Init(v, time.Minute)), refusal, "another producer id")
			}
			for _, v := range c.versions(kmsg.Produce, 3) {
				wantCode(t, old.offer(v, old.Batch(1, "late")).ErrorCode, kerr.InvalidProducerEpoch, v)
			}
		})
		p.finish(txntest.First.EndTxn, txntest.Commit)
		p.writesNothing(func() {
			for _, v := range c.versions(kmsg.InitProducerID, 3) {
				wantCode(t, old.init(old.Init(v, time.Minute)).ErrorCode, since(v, 4, kerr.ProducerFenced, kerr.InvalidProducerEpoch), v)
			}
		})
	})
}

func TestAnEpochOrAnIDThatWasNeverGivenIsRefused(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		c.awaitCoordinator("g")
		p := c.newTransactor("impostors")
		p.put(txntest.First.Produce, 0, "open")
		ahead, otherID, otherName := p.at(p.Epoch+5), p, p
		otherID.ID, otherName.Name = p.ID+1000, "unknown"
		p.writesNothing(func() {
			ahead.wantRefusedByCoordinator(kerr.ProducerFenced, "a later epoch")
			otherID.wantRefusedByCoordinator(kerr.InvalidProducerIDMapping, "another producer id")
			otherName.wantRefusedByCoordinator(kerr.InvalidProducerIDMapping, "another transactional id")
			for _, v := range c.versions(kmsg.Produce, 3) {
				wantCode(t, ahead.offer(v, ahead.Batch(0, "x")).ErrorCode, kerr.InvalidProducerEpoch, v, "a later epoch")
				wantCode(t, otherID.offer(v, otherID.Batch(0, "x")).ErrorCode, kerr.InvalidProducerIDMapping, v, "another producer id")
			}
		})
	})
}

func TestAWrongSequenceInATransactionIsRefused(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.Produce, 3) {
			p := c.newTransactor("sequence", v)
			p.put(v, 0, "a")
			p.writesNothing(func() {
				wantCode(t, p.offer(v, p.Batch(2, "c")).ErrorCode, kerr.OutOfOrderSequenceNumber, v, "a gap")
			})
			p = p.successor()
			p.add(3, 0)
			p.writesNothing(func() {
				wantCode(t, p.offer(v, p.Batch(1, "b")).ErrorCode, kerr.OutOfOrderSequenceNumber, v, "a new epoch, not from 0")
			})
		}
	})
}

func TestOnlyTheSecondProtocolHasANewProducerStartAtSequenceZero(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.Produce, 3) {
			p := c.newTransactor("unseen", v)
			p.add(3, 0)
			wantCode(t, p.offer(v, p.Batch(7, "x")).ErrorCode, since(v, 12, kerr.OutOfOrderSequenceNumber, nil), v)
			want(t, c.read(p.topic), since(v, 12, nil, []string{"x"}), v)
		}
	})
}

func TestAWriteOutsideItsTransactionIsRefused(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.Produce, 3) {
			p := c.newTransactor("outside", v)
			refused := func(batch record.Batch, err *kerr.Error, what string) {
				t.Helper()
				p.writesNothing(func() {
					got := p.offer(v, batch)
					wantCode(t, got.ErrorCode, err, v, what)
					want(t, got.BaseOffset, -1, v, what)
				})
			}
			notAdded := since(v, 11, kerr.TransactionAbortable, kerr.InvalidTxnState)
			if v < txntest.Second.Produce {
				refused(p.Batch(0, "x"), notAdded, "before the transaction")
				p.add(3, 1)
				refused(p.Batch(0, "x"), notAdded, "to a partition that was not added")
			}
			p.put(v, 0, "a")
			refused(recordtest.Idempotent(p.ID, p.Epoch, 1, "x"), kerr.InvalidTxnState, "a plain batch meanwhile")
			p.finish(since(v, 12, txntest.Second, txntest.First).EndTxn, txntest.Abort)
			refused(p.Batch(1, "x"), since(v, 12, kerr.InvalidProducerEpoch, notAdded), "after the transaction")
		}
	})
}

func TestAProducerCannotWriteAMarkerOrLeaveOutItsTransactionalID(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		p := c.newTransactor("malformed")
		p.put(txntest.First.Produce, 0, "open")
		p.writesNothing(func() {
			for _, v := range c.versions(kmsg.Produce, 3) {
				marker := record.Marker{ProducerID: p.ID, ProducerEpoch: p.Epoch, Commit: true}.Batch(time.Now().UnixMilli())
				wantCode(t, p.offer(v, marker).ErrorCode, kerr.InvalidRecord, v, "a marker")
				wantCode(t, c.produce(v, -1, p.topic, 0, p.Batch(1, "x")).ErrorCode, kerr.TransactionalIDAuthorizationFailed, v, "no id")
			}
		})
	})
}

func TestAnEndWithNoTransactionOpenIsRefused(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.EndTxn, 0) {
			p := c.newTransactor("idle", v)
			p.writesNothing(func() {
				wantCode(t, p.end(v, txntest.Commit).ErrorCode, kerr.InvalidTxnState, v, "a commit")
				if v < txntest.Second.EndTxn {
					wantCode(t, p.end(v, txntest.Abort).ErrorCode, kerr.InvalidTxnState, v, "an abort")
				}
			})
			if v >= txntest.Second.EndTxn { // Its clients cannot know whether a failed write began one.
				next := p.finish(v, txntest.Abort)
				want(t, next.Epoch, p.Epoch+1, v)
				p.writesNothing(func() {
					wantCode(t, next.end(v, txntest.Commit).ErrorCode, kerr.InvalidTxnState, v, "a commit after an abort")
				})
			}
		}
	})
}

func TestATransactionTimeoutMustBeWithinTheMaximum(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		const maximum = 15 * time.Minute
		p := c.newTransactor("timeouts")
		for _, v := range c.versions(kmsg.InitProducerID, 0) {
			refusal := kmsg.InitProducerIDResponse{Version: v, ErrorCode: kerr.InvalidTransactionTimeout.Code, ProducerID: -1, ProducerEpoch: -1}
			p.writesNothing(func() {
				for _, timeout := range []time.Duration{maximum + time.Millisecond, 0, -time.Millisecond} {
					want(t, *p.init(txntest.Named(p.Name).Init(v, timeout)), refusal, timeout)
				}
			})
			wantCode(t, p.init(txntest.Named(p.Name).Init(v, maximum)).ErrorCode, nil, v)
		}
	})
}
