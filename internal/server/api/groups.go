package api

import (
	"context"
	"net"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator/group"
	"highwater/internal/server"
)

// With no authorizer, a client may do all that can be done to a group.
const allGroupOperations = 1<<kmsg.ACLOperationRead | 1<<kmsg.ACLOperationDelete | 1<<kmsg.ACLOperationDescribe |
	1<<kmsg.ACLOperationDescribeConfigs | 1<<kmsg.ACLOperationAlterConfigs

// grouped makes a handler of a method of the group coordinator, which speaks
// the wire's types itself.
func grouped[R kmsg.Request, A kmsg.Response](answer func(context.Context, group.Caller, R) A) handler {
	return blocking(func(ctx context.Context, call *server.Call, req R) kmsg.Response {
		return answer(ctx, callerOf(call), req)
	})
}

// callerOf spells the host as Java does, which is what tools print and parse.
func callerOf(call *server.Call) group.Caller {
	host, _, _ := net.SplitHostPort(call.Remote.String())
	return group.Caller{ClientID: call.ClientID, Host: "/" + host}
}

func (r *Router) describeGroups(ctx context.Context, caller group.Caller, req *kmsg.DescribeGroupsRequest) *kmsg.DescribeGroupsResponse {
	resp := r.Groups.DescribeGroups(ctx, caller, req)
	for i := range resp.Groups {
		if g := &resp.Groups[i]; req.IncludeAuthorizedOperations && g.ErrorCode == 0 {
			g.AuthorizedOperations = allGroupOperations
		}
	}
	return resp
}

func (r *Router) consumerGroupDescribe(
	ctx context.Context, caller group.Caller, req *kmsg.ConsumerGroupDescribeRequest,
) *kmsg.ConsumerGroupDescribeResponse {
	resp := r.Groups.ConsumerGroupDescribe(ctx, caller, req)
	for i := range resp.Groups {
		if g := &resp.Groups[i]; req.IncludeAuthorizedOperations && g.ErrorCode == 0 {
			g.AuthorizedOperations = allGroupOperations
		}
	}
	return resp
}
