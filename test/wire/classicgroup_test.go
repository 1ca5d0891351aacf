package wire

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// member is one member of a classic group, on a connection of its own.
type member struct {
	*client
	group, id  string
	instance   *string
	generation int32
}

// newMember returns once the group's coordinator is ready.
func (c *client) newMember(group string) *member {
	c.t.Helper()
	c.awaitCoordinator(group)
	return &member{client: &client{t: c.t, dial: c.dial}, group: group, generation: -1}
}

// stableMember returns the only member of a new group, subscribed to topics.
func (c *client) stableMember(group string, topics ...string) *member {
	c.t.Helper()
	m := c.newMember(group)
	wantCode(c.t, m.join(m.joinRequest(3, topics...)).ErrorCode, nil, "joining", group)
	wantCode(c.t, ask[*kmsg.SyncGroupResponse](m.client, m.syncRequest(3, m)).ErrorCode, nil, "syncing", group)
	return m
}

func subscription(topics ...string) []byte {
	return (&kmsg.ConsumerMemberMetadata{Topics: topics}).AppendTo(nil)
}

func (m *member) joinRequest(version int16, topics ...string) *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Version: version, Group: m.group, MemberID: m.id, InstanceID: m.instance,
		SessionTimeoutMillis: 10_000, RebalanceTimeoutMillis: 30_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription(topics...)}},
	}
}

func (m *member) join(request *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	m.t.Helper()
	m.send(request)
	return m.joined(request)
}

func (m *member) joined(request *kmsg.JoinGroupRequest) *kmsg.JoinGroupResponse {
	m.t.Helper()
	reply := replyTo[*kmsg.JoinGroupResponse](m.client, request)
	m.id, m.generation = reply.MemberID, reply.Generation
	return reply
}

// share is a member's assignment. It is in no format that a broker could know.
func (m *member) share() []byte { return []byte("\xff\x00" + m.id) }

func (m *member) syncRequest(version int16, assignees ...*member) *kmsg.SyncGroupRequest {
	request := &kmsg.SyncGroupRequest{
		Version: version, Group: m.group, Generation: m.generation, MemberID: m.id, InstanceID: m.instance,
		ProtocolType: new("consumer"), Protocol: new("range"),
	}
	for _, a := range assignees {
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: a.id, MemberAssignment: a.share()})
	}
	return request
}

func (m *member) heartbeat(version int16) int16 {
	m.t.Helper()
	request := &kmsg.HeartbeatRequest{Version: version, Group: m.group, Generation: m.generation, MemberID: m.id, InstanceID: m.instance}
	return ask[*kmsg.HeartbeatResponse](m.client, request).ErrorCode
}

func (m *member) awaitRebalance() {
	m.t.Helper()
	m.until("a rebalance", func() bool { return m.heartbeat(4) == kerr.RebalanceInProgress.Code })
}

func (m *member) leave(version int16) *kmsg.LeaveGroupResponse {
	m.t.Helper()
	return ask[*kmsg.LeaveGroupResponse](m.client, &kmsg.LeaveGroupRequest{
		Version: version, Group: m.group, MemberID: m.id, Members: []kmsg.LeaveGroupRequestMember{{MemberID: m.id}},
	})
}

// as returns a copy of m with something changed.
func (m member) as(change func(*member)) *member {
	change(&m)
	return &m
}

func TestJoinGroupAsksForAMemberIDOnlyFromVersion4(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.JoinGroup, 0) {
			m := c.newMember(fmt.Sprint("join-", v))
			reply := m.join(m.joinRequest(v, "t"))
			wantCode(t, reply.ErrorCode, since(v, 4, kerr.MemberIDRequired, nil), v)
			want(t, strings.HasPrefix(m.id, "wire-"), true, v, m.id)
			if v >= 4 {
				want(t, reply.Generation, -1, v)
				reply = m.join(m.joinRequest(v, "t"))
			}
			want(t, *reply, kmsg.JoinGroupResponse{
				Version: v, Generation: 1, ProtocolType: since(v, 7, new("consumer"), nil), Protocol: new("range"), LeaderID: m.id, MemberID: m.id,
				Members: []kmsg.JoinGroupResponseMember{{MemberID: m.id, ProtocolMetadata: subscription("t")}},
			}, v)
		}
	})
}

func TestInJoinGroupVersion0TheSessionTimeoutBoundsTheRebalance(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		slow, newcomer := c.newMember("join-timeout"), c.newMember("join-timeout")
		slow.join(slow.joinRequest(0))
		ask[*kmsg.SyncGroupResponse](slow.client, slow.syncRequest(0, slow))
		request := newcomer.joinRequest(0)
		newcomer.send(request)
		waited := took(func() { // Its heartbeats keep the session alive, but it never rejoins.
			slow.until("its removal", func() bool { return slow.heartbeat(0) == kerr.UnknownMemberID.Code })
		})
		want(t, waited, 10*time.Second)
		want(t, len(newcomer.joined(request).Members), 1)
	})
}

func TestAFollowerThatSyncsFirstIsHeldAndGetsTheLeadersBytes(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.SyncGroup, 0) {
			leader := c.stableMember(fmt.Sprint("sync-", v))
			follower := c.newMember(leader.group)
			join := follower.joinRequest(3)
			follower.send(join)
			leader.awaitRebalance()
			want(t, len(leader.join(leader.joinRequest(3)).Members), 2, v)
			want(t, follower.joined(join).Members, nil, v, "only the leader sees the members")

			follower.send(follower.syncRequest(v))
			time.Sleep(time.Second)
			leader.send(leader.syncRequest(v, leader, follower))
			for _, m := range []*member{leader, follower} {
				want(t, *replyTo[*kmsg.SyncGroupResponse](m.client, m.syncRequest(v)), kmsg.SyncGroupResponse{
					Version: v, ProtocolType: since(v, 5, new("consumer"), nil), Protocol: since(v, 5, new("range"), nil), MemberAssignment: m.share(),
				}, v)
			}
		}
	})
}

func TestAStaleOrUnknownMemberIsRefusedAndDisturbsNobody(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		m := c.stableMember("stale")
		for caller, err := range map[*member]*kerr.Error{
			m:                                        nil,
			m.as(func(m *member) { m.generation-- }): kerr.IllegalGeneration,
			m.as(func(m *member) { m.generation++ }): kerr.IllegalGeneration,
			m.as(func(m *member) { m.id = "nobody" }):     kerr.UnknownMemberID,
			m.as(func(m *member) { m.group = "nowhere" }): kerr.UnknownMemberID,
			m.as(func(m *member) { m.group = "" }):        kerr.InvalidGroupID,
		} {
			for _, v := range c.versions(kmsg.Heartbeat, 0) {
				wantCode(t, caller.heartbeat(v), err, "Heartbeat", v, *caller)
			}
			for _, v := range c.versions(kmsg.SyncGroup, 0) {
				wantCode(t, ask[*kmsg.SyncGroupResponse](c, caller.syncRequest(v)).ErrorCode, err, "SyncGroup", v, *caller)
			}
		}
		otherProtocol := m.syncRequest(5)
		otherProtocol.Protocol = new("sticky")
		wantCode(t, ask[*kmsg.SyncGroupResponse](c, otherProtocol).ErrorCode, kerr.InconsistentGroupProtocol)
		wantCode(t, m.heartbeat(4), nil)
	})
}

func TestABadJoinIsRefusedAndStartsNoRebalance(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		m := c.stableMember("bad-join")
		type join = kmsg.JoinGroupRequest
		for _, test := range []struct {
			what   string
			change func(*join)
			err    *kerr.Error
		}{
			{"no group", func(r *join) { r.Group = "" }, kerr.InvalidGroupID},
			{"a short session", func(r *join) { r.SessionTimeoutMillis = 5999 }, kerr.InvalidSessionTimeout},
			{"a long session", func(r *join) { r.SessionTimeoutMillis = 1_800_001 }, kerr.InvalidSessionTimeout},
			{"another type", func(r *join) { r.ProtocolType = "connect" }, kerr.InconsistentGroupProtocol},
			{"another protocol", func(r *join) { r.Protocols[0].Name = "sticky" }, kerr.InconsistentGroupProtocol},
			{"no protocol", func(r *join) { r.Protocols = nil }, kerr.InconsistentGroupProtocol},
			{"an unknown id", func(r *join) { r.MemberID = "nobody" }, kerr.UnknownMemberID},
			{"an id in no group", func(r *join) { r.Group, r.MemberID = "bad-join-2", "nobody" }, kerr.UnknownMemberID},
		} {
			for _, v := range c.versions(kmsg.JoinGroup, 0) {
				request := m.joinRequest(v)
				request.MemberID = ""
				test.change(request)
				reply := ask[*kmsg.JoinGroupResponse](c, request)
				wantCode(t, reply.ErrorCode, test.err, test.what, v)
				want(t, reply.Generation, -1, test.what, v)
			}
			wantCode(t, m.heartbeat(4), nil, "after", test.what)
		}
	})
}

func TestLeaveGroupRemovesAMemberInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		for _, v := range c.versions(kmsg.LeaveGroup, 0) {
			m := c.stableMember(fmt.Sprint("leave-", v))
			want(t, *m.leave(v), kmsg.LeaveGroupResponse{Version: v, Members: since(v, 3, []kmsg.LeaveGroupResponseMember{{MemberID: m.id}}, nil)}, v)
			want(t, c.describeGroup(5, m.group).State, "Empty", v)

			again, unknown := m.leave(v), kerr.UnknownMemberID
			wantCode(t, again.ErrorCode, since(v, 3, nil, unknown), v)
			want(t, again.Members, since(v, 3, []kmsg.LeaveGroupResponseMember{{MemberID: m.id, ErrorCode: unknown.Code}}, nil), v)
		}
	})
}

func TestAStaticMemberReturnsWithoutARebalanceAndFencesItsOldSelf(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("static-source", 1)
		for _, v := range c.versions(kmsg.JoinGroup, 5) {
			old := c.newMember(fmt.Sprint("static-", v))
			old.instance = new("instance")
			wantCode(t, old.join(old.joinRequest(v)).ErrorCode, nil, v, "a static member needs no id first")
			ask[*kmsg.SyncGroupResponse](c, old.syncRequest(5, old))

			returned := old.as(func(m *member) { m.id = "" })
			reply := returned.join(returned.joinRequest(v))
			want(t, reply.Generation, old.generation, v)
			want(t, reply.SkipAssignment, v >= 9, v)
			want(t, reply.LeaderID, since(v, 9, returned.id, old.id), v, "an older client must not think that it has to assign")
			want(t, ask[*kmsg.SyncGroupResponse](c, returned.syncRequest(5)).MemberAssignment, old.share(), v)

			fenced := kerr.FencedInstanceID
			wantCode(t, old.heartbeat(4), fenced, v)
			wantCode(t, ask[*kmsg.SyncGroupResponse](c, old.syncRequest(5)).ErrorCode, fenced, v)
			wantCode(t, ask[*kmsg.JoinGroupResponse](c, old.joinRequest(v)).ErrorCode, fenced, v)
			wantCode(t, old.commit(9, source, 1), fenced, v)
			wantCode(t, returned.heartbeat(4), nil, v)

			left := ask[*kmsg.LeaveGroupResponse](c, &kmsg.LeaveGroupRequest{Version: 5, Group: old.group, Members: []kmsg.LeaveGroupRequestMember{
				{MemberID: old.id, InstanceID: old.instance}, {InstanceID: new("nobody")}, {InstanceID: old.instance},
			}})
			for i, err := range []*kerr.Error{fenced, kerr.UnknownMemberID, nil} {
				wantCode(t, left.Members[i].ErrorCode, err, v, "leaver", i)
			}
		}
	})
}
