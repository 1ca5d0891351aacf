package txn

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
)

// InitProducerID gives a transactional id to a new producer, or a new epoch to
// its current one. Either fences what came before, and aborts what is open.
func (c *Coordinator) InitProducerID(ctx context.Context, req *kmsg.InitProducerIDRequest) *kmsg.InitProducerIDResponse {
	resp := kmsg.NewPtrInitProducerIDResponse()
	p, err := c.initProducer(ctx, req)
	if err != nil {
		p = nobody
	}
	resp.Version, resp.ErrorCode = req.Version, errorCode(err, req.Version >= 4)
	resp.ProducerID, resp.ProducerEpoch = p.id, p.epoch
	return resp
}

func (c *Coordinator) initProducer(ctx context.Context, req *kmsg.InitProducerIDRequest) (granted producer, err error) {
	caller := nobody
	if req.Version >= 3 {
		caller = producer{req.ProducerID, req.ProducerEpoch}
	}
	id, timeoutMs := req.TransactionalID, req.TransactionTimeoutMillis
	switch {
	case id == nil || *id == "" || (caller.id == nobody.id) != (caller.epoch == nobody.epoch):
		return nobody, kerr.InvalidRequest
	case timeoutMs <= 0 || int64(timeoutMs) > c.settings.MaxTimeout.Milliseconds():
		return nobody, kerr.InvalidTransactionTimeout
	}
	err = c.do(ctx, *id, func(sh *shard, s *coordinator.Step, freshID int64) (err error) {
		if freshID == noID { // Or else this is the second try, and it has passed.
			if err := sh.checkRoomForID(s, allowance.TabOf(ctx), *id); err != nil {
				return err
			}
		}
		granted, err = sh.initProducer(s, *id, caller, timeoutMs, freshID)
		return err
	})
	return granted, err
}

// initProducer serves a caller that is nobody if it is a new producer.
func (sh *shard) initProducer(s *coordinator.Step, id string, caller producer, timeoutMs int32, freshID int64) (producer, error) {
	next := transaction{id: id, state: empty, previousID: noID, nextID: noID, timeoutMs: timeoutMs, startedMs: noTime}
	switch t := sh.transactions[id]; {
	case t == nil:
		next.producer = producer{freshID, 0}
	case t.isEnding():
		return nobody, kerr.ConcurrentTransactions
	case caller != nobody && caller == t.predecessor:
		next.producer, next.previousID = t.producer, t.previousID
	case caller != nobody && caller != t.producer:
		return nobody, kerr.ProducerFenced
	case t.state == ongoing:
		if err := sh.fence(s, t); err != nil {
			return nobody, err
		}
		return nobody, kerr.ConcurrentTransactions
	case t.producer.epoch >= lastEpoch:
		next.producer, next.previousID = producer{freshID, 0}, t.producer.id
	default:
		next.producer, next.previousID = producer{t.producer.id, t.producer.epoch + 1}, t.previousID
	}
	if next.producer.id == noID {
		return nobody, errNeedsID
	}
	if err := sh.write(s, next); err != nil {
		return nobody, err
	}
	sh.transactions[id].predecessor = caller
	return next.producer, nil
}
