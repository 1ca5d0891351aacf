package api

import (
	"context"
	"net"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/auth/acl"
	"highwater/internal/coordinator/group"
	"highwater/internal/server"
)

// The group coordinator speaks the wire's types itself. These handlers keep from
// it what the caller may not do, and from the caller what it may not see.

var groupDenied = kerr.GroupAuthorizationFailed.Code

// callerOf spells the host as Java does, which is what tools print and parse.
func callerOf(call *server.Call) group.Caller {
	host, _, _ := net.SplitHostPort(call.Remote.String())
	return group.Caller{ClientID: call.ClientID, Host: "/" + host, Identity: call.Identity}
}

func (r *Router) joinGroup(ctx context.Context, call *server.Call, req *kmsg.JoinGroupRequest) kmsg.Response {
	if !r.may(call, acl.Read, acl.Group, req.Group) {
		return &kmsg.JoinGroupResponse{ErrorCode: groupDenied, Generation: -1}
	}
	return r.Groups.JoinGroup(ctx, callerOf(call), req)
}

func (r *Router) syncGroup(ctx context.Context, call *server.Call, req *kmsg.SyncGroupRequest) kmsg.Response {
	if !r.may(call, acl.Read, acl.Group, req.Group) {
		return &kmsg.SyncGroupResponse{ErrorCode: groupDenied}
	}
	return r.Groups.SyncGroup(ctx, callerOf(call), req)
}

func (r *Router) groupHeartbeat(ctx context.Context, call *server.Call, req *kmsg.HeartbeatRequest) kmsg.Response {
	if !r.may(call, acl.Read, acl.Group, req.Group) {
		return &kmsg.HeartbeatResponse{ErrorCode: groupDenied}
	}
	return r.Groups.Heartbeat(ctx, callerOf(call), req)
}

func (r *Router) leaveGroup(ctx context.Context, call *server.Call, req *kmsg.LeaveGroupRequest) kmsg.Response {
	if !r.may(call, acl.Read, acl.Group, req.Group) {
		return &kmsg.LeaveGroupResponse{ErrorCode: groupDenied}
	}
	return r.Groups.LeaveGroup(ctx, callerOf(call), req)
}

// consumerGroupHeartbeat leaves the topics of a pattern to the coordinator.
func (r *Router) consumerGroupHeartbeat(ctx context.Context, call *server.Call, req *kmsg.ConsumerGroupHeartbeatRequest) kmsg.Response {
	if !r.may(call, acl.Read, acl.Group, req.Group) {
		return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: groupDenied}
	}
	for _, topic := range req.SubscribedTopicNames {
		if !r.may(call, acl.Describe, acl.Topic, topic) {
			return &kmsg.ConsumerGroupHeartbeatResponse{ErrorCode: kerr.TopicAuthorizationFailed.Code}
		}
	}
	return r.Groups.ConsumerGroupHeartbeat(ctx, callerOf(call), req)
}

func (r *Router) listGroups(ctx context.Context, call *server.Call, req *kmsg.ListGroupsRequest) kmsg.Response {
	resp := r.Groups.ListGroups(ctx, callerOf(call), req)
	if !r.sees(call, acl.Describe, acl.Cluster, acl.ClusterName) {
		resp.Groups = slices.DeleteFunc(resp.Groups, func(g kmsg.ListGroupsResponseGroup) bool {
			return !r.sees(call, acl.Describe, acl.Group, g.Group)
		})
	}
	return resp
}

func (r *Router) deleteGroups(ctx context.Context, call *server.Call, req *kmsg.DeleteGroupsRequest) kmsg.Response {
	denied := r.withhold(call, acl.Delete, acl.Group, &req.Groups)
	resp := r.Groups.DeleteGroups(ctx, callerOf(call), req)
	for _, id := range denied {
		resp.Groups = append(resp.Groups, kmsg.DeleteGroupsResponseGroup{Group: id, ErrorCode: groupDenied})
	}
	return resp
}

func (r *Router) describeGroups(ctx context.Context, call *server.Call, req *kmsg.DescribeGroupsRequest) kmsg.Response {
	denied := r.withhold(call, acl.Describe, acl.Group, &req.Groups)
	resp := r.Groups.DescribeGroups(ctx, callerOf(call), req)
	for i := range resp.Groups {
		if g := &resp.Groups[i]; req.IncludeAuthorizedOperations && g.ErrorCode == 0 {
			g.AuthorizedOperations = r.operations(call, acl.Group, g.Group)
		}
	}
	for _, id := range denied {
		g := kmsg.NewDescribeGroupsResponseGroup()
		g.Group, g.ErrorCode = id, groupDenied
		resp.Groups = append(resp.Groups, g)
	}
	return resp
}

func (r *Router) consumerGroupDescribe(ctx context.Context, call *server.Call, req *kmsg.ConsumerGroupDescribeRequest) kmsg.Response {
	refusal := func(id string, code int16) kmsg.ConsumerGroupDescribeResponseGroup {
		g := kmsg.NewConsumerGroupDescribeResponseGroup()
		g.Group, g.ErrorCode = id, code
		return g
	}
	denied := r.withhold(call, acl.Describe, acl.Group, &req.Groups)
	resp := r.Groups.ConsumerGroupDescribe(ctx, callerOf(call), req)
	for i := range resp.Groups {
		switch g := &resp.Groups[i]; {
		case !r.mayDescribeAssignments(call, g.Members):
			*g = refusal(g.Group, kerr.TopicAuthorizationFailed.Code)
			g.ErrorMessage = new("The group is assigned a topic that you may not describe.")
		case req.IncludeAuthorizedOperations && g.ErrorCode == 0:
			g.AuthorizedOperations = r.operations(call, acl.Group, g.Group)
		}
	}
	for _, id := range denied {
		resp.Groups = append(resp.Groups, refusal(id, groupDenied))
	}
	return resp
}

func (r *Router) mayDescribeAssignments(call *server.Call, members []kmsg.ConsumerGroupDescribeResponseGroupMember) bool {
	hidden := func(t kmsg.AssignmentTopicPartition) bool { return !r.may(call, acl.Describe, acl.Topic, t.Topic) }
	for _, m := range members {
		if slices.ContainsFunc(m.Assignment.TopicPartitions, hidden) || slices.ContainsFunc(m.TargetAssignment.TopicPartitions, hidden) {
			return false
		}
	}
	return true
}
