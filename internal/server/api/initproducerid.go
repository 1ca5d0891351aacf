package api

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/server"
)

// producerIDWait is how long a producer waits for the controller before it is
// told to ask again.
const producerIDWait = 5 * time.Second

// initProducerID gives an idempotent producer a new id, even if it had one.
func (r *Router) initProducerID(ctx context.Context, _ *server.Call, req *kmsg.InitProducerIDRequest) kmsg.Response {
	resp := kmsg.NewPtrInitProducerIDResponse()
	resp.ProducerID, resp.ProducerEpoch = -1, -1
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
