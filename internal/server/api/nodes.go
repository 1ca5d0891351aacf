package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/peer"
	"highwater/internal/server"
)

// Requests between nodes need no translation.

func (r *Router) registerBroker(ctx context.Context, _ *server.Call, req *kmsg.BrokerRegistrationRequest) kmsg.Response {
	return r.Controller.RegisterBroker(ctx, req)
}

func (r *Router) heartbeat(ctx context.Context, _ *server.Call, req *kmsg.BrokerHeartbeatRequest) kmsg.Response {
	return r.Controller.Heartbeat(ctx, req)
}

func (r *Router) alterPartition(ctx context.Context, _ *server.Call, req *kmsg.AlterPartitionRequest) kmsg.Response {
	return r.Controller.AlterPartition(ctx, req)
}

func (r *Router) assignReplicasToDirs(ctx context.Context, _ *server.Call, req *kmsg.AssignReplicasToDirsRequest) kmsg.Response {
	return r.Controller.AssignReplicasToDirs(ctx, req)
}

func (r *Router) allocateProducerIDs(ctx context.Context, _ *server.Call, req *kmsg.AllocateProducerIDsRequest) kmsg.Response {
	return r.Controller.AllocateProducerIDs(ctx, req)
}

func (r *Router) leaderAndISR(ctx context.Context, _ *server.Call, req *kmsg.LeaderAndISRRequest) kmsg.Response {
	return r.Replicas.LeaderAndISR(ctx, req)
}

func (r *Router) probe(ctx context.Context, req *peer.Private) (*peer.Private, error) {
	return r.Lifecycle.Probe(ctx, req)
}

func (r *Router) quorumRequest(ctx context.Context, req *peer.Private) (*peer.Private, error) {
	return r.Quorum.Handle(ctx, req)
}

// raftMessages has no reply, so it runs on the connection's own goroutine.
func (r *Router) raftMessages(ctx context.Context, call *server.Call) (server.Reply, error) {
	_, err := r.Quorum.Handle(ctx, privateRequest(call))
	return nil, err
}
