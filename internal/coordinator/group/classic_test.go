package group

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestFollowerWaitsForTheLeadersBytes(t *testing.T) {
	w := newWorld(t, func(s *Settings) { s.InitialRebalanceDelay = 3 * time.Second })
	a, b := w.classic(), w.classic()
	a.protocolType, a.protocols = "connect", []string{"new", "old"}
	b.protocolType, b.protocols = "connect", []string{"old"}
	a.join()
	w.rig.Advance(2 * time.Second)
	b.join()
	w.rig.Advance(4*time.Second - 1)
	equal(t, len(a.joining), 0) // The second member prolonged the delay.
	w.rig.Advance(1)
	leader, follower := a.joined(nil), b.joined(nil)
	equal(t, []any{leader.LeaderID, *leader.Protocol, len(leader.Members), len(follower.Members)}, []any{a.id, "old", 2, 0})

	equal(t, len(b.sync().syncing), 0)
	a.sync(kmsg.SyncGroupRequestGroupAssignment{MemberID: b.id, MemberAssignment: []byte("\xffopaque")})
	equal(t, string(b.synced(nil)), "\xffopaque")
	equal(t, string(a.synced(nil)), "")
	w.checkReplay()
}

func TestBadJoinsChangeNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*kmsg.JoinGroupRequest)
		want   error
	}{
		"no group":           {func(r *kmsg.JoinGroupRequest) { r.Group = "" }, kerr.InvalidGroupID},
		"huge group id":      {func(r *kmsg.JoinGroupRequest) { r.Group = strings.Repeat("g", 1<<15) }, kerr.InvalidGroupID},
		"huge instance id":   {func(r *kmsg.JoinGroupRequest) { r.InstanceID = new(strings.Repeat("i", 1<<15)) }, kerr.InvalidRequest},
		"short session":      {func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 5999 }, kerr.InvalidSessionTimeout},
		"unknown member":     {func(r *kmsg.JoinGroupRequest) { r.MemberID = "x" }, kerr.UnknownMemberID},
		"other type":         {func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }, kerr.InconsistentGroupProtocol},
		"other protocol":     {func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "x" }, kerr.InconsistentGroupProtocol},
		"new, with no offer": {func(r *kmsg.JoinGroupRequest) { r.Group, r.Protocols = "new", nil }, kerr.InconsistentGroupProtocol},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.form(w.classic())
			req := w.classic().joinRequest()
			c.change(req)
			w.expect(w.JoinGroup(ctx, caller, req).ErrorCode, c.want)
			equal(t, w.listed(nil, nil), []string{"g classic Stable"})
		})
	}
}

func TestFullClassicGroupRefusesNewMembers(t *testing.T) {
	w := newWorld(t, func(s *Settings) { s.MaxSize = 1 })
	w.form(w.static("a"))
	w.classic().sendJoin().joined(kerr.GroupMaxSizeReached)
	w.static("a").join().joined(nil)
}

func TestOldJoinsNeedNoMemberIDAndUseTheSessionTimeout(t *testing.T) {
	w := newWorld(t)
	a, b := w.classic(), w.classic()
	a.version, b.version = 0, 0
	w.form(a)
	b.sendJoin()
	w.rig.Advance(sessionTimeout - time.Second)
	w.expect(a.heartbeat(), kerr.RebalanceInProgress)
	w.rig.Advance(time.Second)
	equal(t, len(b.joined(nil).Members), 1)
	w.expect(a.heartbeat(), kerr.UnknownMemberID)
}

func TestPendingMemberHoldsARebalanceForOneSession(t *testing.T) {
	w := newWorld(t)
	a := w.classic()
	w.form(a)
	w.classic().sendJoin().joined(kerr.MemberIDRequired)
	a.join()
	w.rig.Advance(sessionTimeout - 1)
	equal(t, len(a.joining), 0)
	w.rig.Advance(1)
	equal(t, len(a.joined(nil).Members), 1)
}

func TestLeaderThatNeverSyncsIsRemoved(t *testing.T) {
	w := newWorld(t)
	a, b := w.classic(), w.classic()
	w.form(a, b)
	a.join()
	b.join().joined(nil)
	a.joined(nil)
	b.sync()
	w.rig.Advance(rebalanceTimeout / 2)
	w.expect(a.heartbeat(), nil)
	w.rig.Advance(rebalanceTimeout / 2)
	b.synced(kerr.RebalanceInProgress)
	equal(t, b.join().joined(nil).LeaderID, b.id)
	w.expect(a.heartbeat(), kerr.UnknownMemberID)
}

func TestFailoverAloneCausesNoRebalance(t *testing.T) {
	w := newWorld(t)
	a, b := w.classic(), w.classic()
	w.form(a, b)
	w.rig.Advance(sessionTimeout - 1)
	w.failOver(len(w.rig.Records()))
	w.rig.Advance(sessionTimeout - 1)
	w.expect(a.heartbeat(), nil)
	a.sync().synced(nil)
	equal(t, len(a.owned), 3)

	w.rig.Advance(1) // The other member never came back.
	w.expect(a.heartbeat(), kerr.RebalanceInProgress)
	w.expect(a.leave(), nil)
	w.expectGroup("classic Empty")
	w.checkReplay()
}

func TestStaticMemberReturnsWithoutARebalanceAndFencesItsTwin(t *testing.T) {
	w := newWorld(t)
	a, b := w.static("a"), w.static("b")
	w.form(a, b)

	w.rig.FailWrites(kerr.NotCoordinator)
	w.static("a").join().joined(kerr.NotCoordinator)
	w.rig.FailWrites(nil)
	w.expect(a.heartbeat(), nil)

	next := w.static("a")
	reply := next.join().joined(nil)
	equal(t, []any{reply.Generation, reply.LeaderID, reply.SkipAssignment}, []any{a.generation, next.id, true})
	next.sync().synced(nil)
	equal(t, next.owned.byTopic(), a.owned.byTopic())
	w.failOver(0)
	w.expect(a.heartbeat(), kerr.FencedInstanceID)
	w.expect(b.heartbeat(), nil)

	old := w.static("a")
	old.version = 5
	equal(t, old.join().joined(nil).LeaderID, next.id) // It must not think that it leads.
	w.checkReplay()

	left := w.LeaveGroup(ctx, caller, &kmsg.LeaveGroupRequest{Version: 5, Group: testGroup, Members: []kmsg.LeaveGroupRequestMember{
		{InstanceID: new("a")}, {InstanceID: new("b"), MemberID: "x"}, {InstanceID: new("c")},
	}})
	for i, want := range []error{nil, kerr.FencedInstanceID, kerr.UnknownMemberID} {
		w.expect(left.Members[i].ErrorCode, want)
	}
	w.expect(b.heartbeat(), kerr.RebalanceInProgress)
}

func TestUnrecordedAssignmentReachesNobody(t *testing.T) {
	w := newWorld(t)
	a := w.classic()
	a.join().joined(nil)
	w.rig.FailWrites(kerr.CoordinatorNotAvailable)
	a.sync(kmsg.SyncGroupRequestGroupAssignment{MemberID: a.id, MemberAssignment: []byte("x")})
	equal(t, string(a.synced(kerr.CoordinatorNotAvailable)), "")
	w.expect(a.heartbeat(), kerr.RebalanceInProgress)
}

func TestUnloadingFailsAWaitingJoin(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t)
		w.form(w.classic())
		done := make(chan *kmsg.JoinGroupResponse)
		go func() { done <- w.JoinGroup(ctx, caller, w.static("b").joinRequest()) }()
		synctest.Wait()
		w.failOver(0)
		w.expect((<-done).ErrorCode, kerr.NotCoordinator)
	})
}
