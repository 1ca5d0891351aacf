package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/kafka"
	"highwater/internal/server"
)

// The transaction coordinator speaks the wire's types itself. These handlers keep
// from it what the caller may not do, and from the caller what it may not see.

var txnDenied = kerr.TransactionalIDAuthorizationFailed.Code

// addPartitionsToTxn comes from a client up to version 3, and then from a broker.
func (r *Router) addPartitionsToTxn(ctx context.Context, call *server.Call, req *kmsg.AddPartitionsToTxnRequest) kmsg.Response {
	if req.Version >= 4 {
		if !r.may(call, acl.ClusterAction, acl.Cluster, acl.ClusterName) {
			return &kmsg.AddPartitionsToTxnResponse{ErrorCode: kerr.ClusterAuthorizationFailed.Code}
		}
	} else if refusal := r.refuseAddedPartitions(call, req); refusal != nil {
		return refusal
	}
	return r.Transactions.AddPartitionsToTxn(ctx, req)
}

// refuseAddedPartitions returns nil if the client may add them all. Otherwise it adds none.
func (r *Router) refuseAddedPartitions(call *server.Call, req *kmsg.AddPartitionsToTxnRequest) *kmsg.AddPartitionsToTxnResponse {
	denials := make([]int16, len(req.Topics))
	ownsID := r.may(call, acl.Write, acl.TransactionalID, req.TransactionalID)
	for i, t := range req.Topics {
		if !ownsID {
			denials[i] = txnDenied
		} else if !r.may(call, acl.Write, acl.Topic, t.Topic) {
			denials[i] = kerr.TopicAuthorizationFailed.Code
		}
	}
	if ownsID && !slices.Contains(denials, kerr.TopicAuthorizationFailed.Code) {
		return nil
	}
	resp, image := kmsg.NewPtrAddPartitionsToTxnResponse(), r.Images.Image()
	for i, t := range req.Topics {
		topic := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for _, index := range t.Partitions {
			code := kerr.OperationNotAttempted.Code
			if denials[i] != 0 {
				code = denials[i]
			} else if image.Topic(t.Topic).Partition(index) == nil {
				code = kerr.UnknownTopicOrPartition.Code
			}
			topic.Partitions = append(topic.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition{Partition: index, ErrorCode: code})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

// addOffsetsToTxn may come before any FindCoordinator for a group has had the
// offsets topic created.
func (r *Router) addOffsetsToTxn(ctx context.Context, call *server.Call, req *kmsg.AddOffsetsToTxnRequest) kmsg.Response {
	switch {
	case !r.may(call, acl.Write, acl.TransactionalID, req.TransactionalID):
		return &kmsg.AddOffsetsToTxnResponse{ErrorCode: txnDenied}
	case !r.may(call, acl.Read, acl.Group, req.Group):
		return &kmsg.AddOffsetsToTxnResponse{ErrorCode: groupDenied}
	}
	if err := r.ensureInternal(ctx, call, kafka.OffsetsTopic); err != nil {
		return &kmsg.AddOffsetsToTxnResponse{ErrorCode: kafka.ErrorCode(err)}
	}
	return r.Transactions.AddOffsetsToTxn(ctx, req)
}

func (r *Router) endTxn(ctx context.Context, call *server.Call, req *kmsg.EndTxnRequest) kmsg.Response {
	if !r.may(call, acl.Write, acl.TransactionalID, req.TransactionalID) {
		return &kmsg.EndTxnResponse{ErrorCode: txnDenied, ProducerID: -1, ProducerEpoch: -1}
	}
	return r.Transactions.EndTxn(ctx, req)
}

func (r *Router) describeTransactions(ctx context.Context, call *server.Call, req *kmsg.DescribeTransactionsRequest) kmsg.Response {
	denied := r.withhold(call, acl.Describe, acl.TransactionalID, &req.TransactionalIDs)
	resp := r.Transactions.DescribeTransactions(ctx, req)
	for i := range resp.TransactionStates {
		state := &resp.TransactionStates[i]
		state.Topics = slices.DeleteFunc(state.Topics, func(t kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
			return !r.sees(call, acl.Describe, acl.Topic, t.Topic)
		})
	}
	for _, id := range denied {
		resp.TransactionStates = append(resp.TransactionStates, kmsg.DescribeTransactionsResponseTransactionState{TransactionalID: id, ErrorCode: txnDenied})
	}
	return resp
}

func (r *Router) listTransactions(ctx context.Context, call *server.Call, req *kmsg.ListTransactionsRequest) kmsg.Response {
	resp := r.Transactions.ListTransactions(ctx, req)
	resp.TransactionStates = slices.DeleteFunc(resp.TransactionStates, func(t kmsg.ListTransactionsResponseTransactionState) bool {
		return !r.sees(call, acl.Describe, acl.TransactionalID, t.TransactionalID)
	})
	return resp
}
