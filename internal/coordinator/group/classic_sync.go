package group

import (
	"bytes"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/allowance"
	"highwater/internal/coordinator"
)

// SyncGroup returns when the generation's leader has given the member its assignment.
func (c *Coordinator) SyncGroup(ctx context.Context, _ Caller, req *kmsg.SyncGroupRequest) *kmsg.SyncGroupResponse {
	if req.Version >= 5 && (req.ProtocolType == nil || req.Protocol == nil) {
		return &kmsg.SyncGroupResponse{Version: req.Version, ErrorCode: kerr.InconsistentGroupProtocol.Code}
	}
	reply, err := await(ctx, c, req.Group, func(sh *shard, s *coordinator.Step, w waiter[kmsg.SyncGroupResponse]) error {
		return sh.grow(s, allowance.TabOf(ctx), sh.syncGrowth(req), func() error { return sh.sync(s, req, w) })
	})
	if errors.Is(err, kerr.CoordinatorLoadInProgress) {
		// Older clients do not expect that here, and the rebalance is lost anyway.
		err = kerr.RebalanceInProgress
	}
	if err != nil {
		reply = syncFailure(err)
	}
	reply.Version = req.Version
	return reply
}

func syncFailure(err error) *kmsg.SyncGroupResponse {
	return &kmsg.SyncGroupResponse{ErrorCode: errorCode(err)}
}

// sync either returns an error, or sees to it that w gets a reply.
func (sh *shard) sync(s *coordinator.Step, req *kmsg.SyncGroupRequest, w waiter[kmsg.SyncGroupResponse]) error {
	switch g := sh.group(req.Group).(type) {
	case *classicGroup:
		return g.sync(s, req, w)
	case *consumerGroup:
		return g.classicSync(s, req, w)
	default:
		return kerr.UnknownMemberID
	}
}

// checkProtocol compares what a SyncGroup request names, if anything, with
// what its member was told.
func checkProtocol(req *kmsg.SyncGroupRequest, protocolType, protocol string) error {
	if req.ProtocolType != nil && *req.ProtocolType != protocolType || req.Protocol != nil && *req.Protocol != protocol {
		return kerr.InconsistentGroupProtocol
	}
	return nil
}

func (g *classicGroup) sync(s *coordinator.Step, req *kmsg.SyncGroupRequest, w waiter[kmsg.SyncGroupResponse]) error {
	m, err := g.currentMember(req.MemberID, req.InstanceID, req.Generation)
	if err != nil {
		return err
	}
	if err := checkProtocol(req, g.protocolType, orZero(g.protocol)); err != nil {
		return err
	}
	if g.state == statePreparing {
		return kerr.RebalanceInProgress
	}
	m.answerSync(syncFailure(kerr.RebalanceInProgress))
	m.sync, m.owesSync = w, false
	if g.state == stateStable {
		g.sendAssignment(s, m)
	} else if m.id == g.leader {
		g.settle(s, req.GroupAssignment)
	}
	return nil
}

// settle records the leader's assignment, and relays it untouched.
func (g *classicGroup) settle(s *coordinator.Step, assignments []kmsg.SyncGroupRequestGroupAssignment) {
	given := make(map[string][]byte, len(g.members))
	for _, a := range assignments {
		given[a.MemberID] = a.MemberAssignment
	}
	previous := make(map[*classicMember][]byte, len(g.members))
	for _, m := range g.members {
		previous[m], m.assignment = m.assignment, bytes.Clone(given[m.id])
	}
	g.enter(s, stateStable)
	if err := s.Write(g.record()); err != nil {
		for _, m := range g.members {
			m.assignment = previous[m]
			m.answerSync(syncFailure(err))
			g.keepAlive(s, m)
		}
		g.rebalance(s, "the assignment could not be recorded: "+err.Error())
		return
	}
	for _, m := range g.members {
		if m.sync != nil {
			g.sendAssignment(s, m)
		}
	}
}

func (g *classicGroup) sendAssignment(s *coordinator.Step, m *classicMember) {
	m.answerSync(&kmsg.SyncGroupResponse{ProtocolType: new(g.protocolType), Protocol: g.protocol, MemberAssignment: m.assignment})
	g.keepAlive(s, m)
}
