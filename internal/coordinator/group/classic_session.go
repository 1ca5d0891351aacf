package group

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator"
)

// Heartbeat renews a classic member's session, and tells it when to rejoin.
func (c *Coordinator) Heartbeat(ctx context.Context, _ Caller, req *kmsg.HeartbeatRequest) *kmsg.HeartbeatResponse {
	err := c.doNamed(ctx, req.Group, func(sh *shard, s *coordinator.Step) error {
		switch g := sh.group(req.Group).(type) {
		case *classicGroup:
			return g.heartbeat(s, req)
		case *consumerGroup:
			return g.classicHeartbeat(s, req)
		default:
			return kerr.UnknownMemberID
		}
	})
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		err = nil // No session runs during the load, so the member may carry on.
	}
	return &kmsg.HeartbeatResponse{Version: req.Version, ErrorCode: errorCode(err)}
}

func (g *classicGroup) heartbeat(s *coordinator.Step, req *kmsg.HeartbeatRequest) error {
	m, err := g.currentMember(req.MemberID, req.InstanceID, req.Generation)
	if err != nil {
		return err
	}
	g.keepAlive(s, m)
	if g.state == statePreparing {
		return kerr.RebalanceInProgress
	}
	return nil
}

// LeaveGroup removes members, each of which succeeds or fails alone.
func (c *Coordinator) LeaveGroup(ctx context.Context, _ Caller, req *kmsg.LeaveGroupRequest) *kmsg.LeaveGroupResponse {
	leavers := req.Members
	if req.Version < 3 {
		leavers = []kmsg.LeaveGroupRequestMember{{MemberID: req.MemberID}}
	}
	outcomes := make([]error, len(leavers))
	err := c.doNamed(ctx, req.Group, func(sh *shard, s *coordinator.Step) error {
		switch g := sh.group(req.Group).(type) {
		case *classicGroup:
			for i, leaver := range leavers {
				outcomes[i] = g.leave(s, leaver)
			}
		case *consumerGroup:
			return g.classicLeave(s, leavers, outcomes)
		default:
			for i := range outcomes {
				outcomes[i] = kerr.UnknownMemberID
			}
		}
		return nil
	})
	if err == nil && req.Version < 3 {
		err = outcomes[0]
	}
	reply := &kmsg.LeaveGroupResponse{Version: req.Version, ErrorCode: errorCode(err)}
	if err == nil {
		for i, leaver := range leavers {
			reply.Members = append(reply.Members, kmsg.LeaveGroupResponseMember{
				MemberID: leaver.MemberID, InstanceID: leaver.InstanceID, ErrorCode: errorCode(outcomes[i]),
			})
		}
	}
	return reply
}

func (g *classicGroup) leave(s *coordinator.Step, leaver kmsg.LeaveGroupRequestMember) error {
	id := leaver.MemberID
	if _, pending := g.pending[id]; pending {
		g.dropPending(s, id)
		g.completeJoinIfReady(s)
		return nil
	}
	if id == "" && leaver.InstanceID != nil && g.instances[*leaver.InstanceID] != nil {
		id = g.instances[*leaver.InstanceID].id // An operator names only the instance.
	}
	m, err := g.member(id, leaver.InstanceID)
	if err == nil {
		g.evict(s, m, "it left")
	}
	return err
}
