package api

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/quorum"
	"highwater/internal/server"
)

// addRaftVoter needs none of the request's listeners, since a member tells the
// quorum where it is. It always answers after the commit.
func (r *Router) addRaftVoter(ctx context.Context, call *server.Call, req *kmsg.AddRaftVoterRequest) kmsg.Response {
	if req.TimeoutMillis > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, millis(req.TimeoutMillis))
		defer cancel()
	}
	reply, err := atLeader(ctx, r, call, req, func(ctx context.Context) error {
		if err := r.checkVoter(req.ClusterID, req.VoterID, req.VoterDirectoryID); err != nil {
			return err
		}
		return r.Quorum.AddVoter(ctx, req.VoterID, req.VoterDirectoryID)
	})
	if reply != nil {
		return reply
	}
	return &kmsg.AddRaftVoterResponse{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

func (r *Router) removeRaftVoter(ctx context.Context, call *server.Call, req *kmsg.RemoveRaftVoterRequest) kmsg.Response {
	reply, err := atLeader(ctx, r, call, req, func(ctx context.Context) error {
		if err := r.checkVoter(req.ClusterID, req.VoterID, req.VoterDirectoryID); err != nil {
			return err
		}
		return r.Quorum.RemoveVoter(ctx, req.VoterID, req.VoterDirectoryID)
	})
	if reply != nil {
		return reply
	}
	return &kmsg.RemoveRaftVoterResponse{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

// unregisterController forgets a controller that does not vote.
func (r *Router) unregisterController(ctx context.Context, call *server.Call, req *kmsg.UnregisterControllerRequest) kmsg.Response {
	reply, err := atLeader(ctx, r, call, req, func(ctx context.Context) error {
		isIt := func(m quorum.Member) bool { return m.NodeID == req.ControllerID && m.IsController }
		if !slices.ContainsFunc(r.Quorum.Status().Load().Members, isIt) {
			return kafka.Errorf(kerr.ControllerIDNotRegistered, "node %d is not a controller of this cluster", req.ControllerID)
		}
		return r.Quorum.Forget(ctx, req.ControllerID)
	})
	if reply != nil {
		return reply
	}
	return &kmsg.UnregisterControllerResponse{ErrorCode: kafka.ErrorCode(err), ErrorMessage: kafka.ErrorMessage(err)}
}

func (r *Router) checkVoter(cluster *string, id int32, directory kafka.UUID) error {
	switch ours := r.clusterID(); {
	case cluster != nil && *cluster != ours:
		return kafka.Errorf(kerr.InconsistentClusterID, "this is cluster %s, not %.100s", ours, *cluster)
	case id < 0 || directory.IsZero():
		return kafka.Errorf(kerr.InvalidRequest, "a voter is named by its node id and its directory id")
	}
	return nil
}
