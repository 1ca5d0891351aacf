package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/server"
)

// producerIDWait is how long a producer waits for the controller before it is
// told to ask again.
const producerIDWait = 5 * time.Second

// initProducerID gives an idempotent producer a new id, even if it had one.
func (r *Router) initProducerID(ctx context.Context, call *server.Call, req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = -1, -1
	if resp.ErrorCode = r.refuseProducer(call, req.TransactionalID); resp.ErrorCode != 0 {
		return resp
	}
	switch {
	case req.TransactionalID != nil && *req.TransactionalID == "", (req.ProducerID == -1) != (req.ProducerEpoch == -1):
		resp.ErrorCode = kerr.InvalidRequest.Code
		return resp
	case req.TransactionalID != nil:
		return r.Transactions.InitProducerID(ctx, req)
	}

	ctx, cancel := context.WithTimeout(ctx, producerIDWait)
	defer cancel()
	id, err := r.ProducerIDs.Next(ctx)
	if err != nil {
		resp.ErrorCode = kerr.CoordinatorLoadInProgress.Code
		return resp
	}
	resp.ProducerID, resp.ProducerEpoch = id, 0
	return resp
}

// refuseProducer returns 0 if the caller may have an id. Whoever may write to
// some topic may do so idempotently.
func (r *Router) refuseProducer(call *server.Call, transactionalID *string) int16 {
	switch {
	case transactionalID != nil:
		if !r.may(call, acl.Write, acl.TransactionalID, *transactionalID) {
			return txnDenied
		}
	case !r.sees(call, acl.IdempotentWrite, acl.Cluster, acl.ClusterName) && !r.mayAny(call, acl.Write, acl.Topic):
		return kerr.ClusterAuthorizationFailed.Code
	}
	return 0
}
