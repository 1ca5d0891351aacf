package api

import (
	"cmp"
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/controller"
	"highwater/internal/peer"
	"highwater/internal/server"
)

// taggedElectLeaders is the first version whose reply can carry a revision.
const taggedElectLeaders = 2

func (r *Router) electLeaders(ctx context.Context, call *server.Call, req *kmsg.ElectLeadersRequest) kmsg.Response {
	if call.Listener.Controller {
		return r.Controller.ElectLeaders(ctx, req)
	}
	deadline := time.Now().Add(cmp.Or(millis(req.TimeoutMillis), defaultForwardTimeout))
	req.Version = max(req.Version, taggedElectLeaders)
	resp, err := forward(ctx, r, call, req, func(resp *kmsg.ElectLeadersResponse) bool { return resp.ErrorCode == kerr.NotController.Code })
	if err != nil {
		return controller.RefuseElections(req, err)
	}
	if err := r.Replicas.AwaitElections(ctx, peer.ElectionRevision(resp), time.Until(deadline)); err != nil {
		controller.FailElected(resp, err)
	}
	resp.UnknownTags = kmsg.Tags{}
	return resp
}
