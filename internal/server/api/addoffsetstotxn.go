package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/server"
)

// addOffsetsToTxn may come before any FindCoordinator for a group has had the
// offsets topic created.
func (r *Router) addOffsetsToTxn(ctx context.Context, call *server.Call, req *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	if err := r.ensureInternal(ctx, call, kafka.OffsetsTopic); err != nil {
		return &kmsg.AddOffsetsToTxnResponse{ErrorCode: kafka.ErrorCode(err)}
	}
	return r.Transactions.AddOffsetsToTxn(ctx, req)
}
