package api

import (
	"context"
	"errors"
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

// atLeader runs serve if this node leads the quorum, and returns its error.
// Otherwise, and if serve finds the lead gone, it returns the leader's reply, or
// why there is none. So any listener will do, and a hand-over needs no retry.
func atLeader(
	ctx context.Context, r *Router, call *server.Call, req kmsg.Request, serve func(context.Context) error,
) (forwarded kmsg.Response, err error) {
	ctx, cancel := context.WithTimeout(ctx, defaultForwardTimeout)
	defer cancel()
	if r.Quorum.Status().Load().Active {
		switch err := serve(ctx); {
		case errors.Is(err, quorum.ErrOutcomeUnknown):
			return nil, kafka.Errorf(kerr.RequestTimedOut, "%w", err)
		case !errors.Is(err, quorum.ErrNotLeader):
			return nil, err
		}
	}
	// The leader takes our word for who asks, and stale users may have let a deleted one in.
	if call.Early() && call.Listener.SASL != nil {
		return nil, kafka.Errorf(kerr.NotController, "this node has yet to catch up with the cluster's users; ask another")
	}
	if forwarded, err = forward(ctx, r, call, req, func(kmsg.Response) bool { return false }); err != nil {
		return nil, err
	}
	return forwarded, nil
}
