package txn

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
)

// EndTxn commits or aborts. It answers once the outcome has committed, and the
// markers follow. From version 5 it bumps the epoch, so that a late copy of the
// request cannot end a later transaction.
func (c *Coordinator) EndTxn(ctx context.Context, req *kmsg.EndTxnRequest) *kmsg.EndTxnResponse {
	caller, successor := producer{req.ProducerID, req.ProducerEpoch}, nobody
	err := c.do(ctx, req.TransactionalID, func(sh *shard, s *coordinator.Step, freshID int64) (err error) {
		switch t := sh.transactions[req.TransactionalID]; {
		case t == nil:
			return kerr.InvalidProducerIDMapping
		case req.Version < 5:
			return sh.endKeepingEpoch(s, t, caller, req.Commit)
		default:
			successor, err = sh.endBumpingEpoch(s, t, caller, req.Commit, freshID)
			return err
		}
	})
	if err != nil {
		successor = nobody
	}
	resp := kmsg.NewPtrEndTxnResponse()
	resp.Version, resp.ErrorCode = req.Version, errorCode(err, req.Version >= 2)
	resp.ProducerID, resp.ProducerEpoch = successor.id, successor.epoch
	return resp
}

func (sh *shard) endKeepingEpoch(s *coordinator.Step, t *transaction, caller producer, commit bool) error {
	switch err := t.admit(caller); {
	case err != nil:
		return err
	case t.isEnding():
		return kerr.ConcurrentTransactions
	case t.state == ongoing:
		return sh.write(s, t.prepared(commit, firstProtocol))
	case t.hasEnded() && t.commits() == commit: // a retry
		return nil
	}
	return kerr.InvalidTxnState
}

// endBumpingEpoch returns the producer of the next transaction.
func (sh *shard) endBumpingEpoch(s *coordinator.Step, t *transaction, caller producer, commit bool, freshID int64) (producer, error) {
	isRetry := t.bumped() && caller == t.predecessor
	switch err := t.admit(caller); {
	case t.isEnding():
		return nobody, kerr.ConcurrentTransactions
	case isRetry && t.commits() == commit:
		return t.producer, nil
	case isRetry:
		return nobody, kerr.InvalidTxnState
	case err != nil:
		return nobody, err
	case t.state != ongoing && commit:
		return nobody, kerr.InvalidTxnState
	}
	// An abort needs no open transaction: the producer cannot know whether a write
	// of its own opened one, or is still about to.
	next := t.prepared(commit, secondProtocol)
	if t.state != ongoing {
		next.startedMs = s.Now.UnixMilli()
	}
	if next.lacksID() {
		if freshID == noID {
			return nobody, errNeedsID
		}
		next.nextID = freshID
	}
	return next.successor(), sh.write(s, next)
}
