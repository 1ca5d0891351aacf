//go:build conformance

package conformance

import (
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestJoinGroup(t *testing.T) {
	cases := api(t, kmsg.JoinGroup)

	cases.story("alone, and again in each state", func(s *side) {
		a := s.classicMember("g").join()
		s.note("the form of its id", regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`).ReplaceAllString(a.id, "UUID"))
		a.join()
		a = a.speaking("other").join()
		a = a.speaking("range").join()
		ask(a, a.syncRequest(a))
		a.join()
		ask(s, leaveRequest(a))
		ask(a, a.joinRequest())
		s.classicMember("g").ofType("connect").found()
		ask(s, a.describeRequest())
	})

	cases.story("a follower rejoins", func(s *side) {
		a := s.classicMember("g").speaking("range").found()
		b := a.admit(s.classicMember("g").speaking("range"))
		b.join()
		ask(a, a.syncRequest(a, b))
		b.join()
		finish := b.speaking("range", "sticky").beginJoin()
		a.awaitGroup("PreparingRebalance", 2)
		a.join()
		finish()
	})

	cases.story("the leader leaves", func(s *side) {
		a := s.classicMember("g").found()
		b := a.stableWith(s.classicMember("g"))
		ask(s, leaveRequest(a))
		b.found()
	})

	cases.story("members choose a protocol", func(s *side) {
		a := s.classicMember("g").speaking("x", "y", "z").found()
		b := a.admit(s.classicMember("g").speaking("w", "z", "v"))
		ask(s, s.classicMember("g").speaking("x", "w").joinRequest())
		ask(s, leaveRequest(b))
		a.join()
	})

	cases.story("a protocol that does not fit", func(s *side) {
		a := s.classicMember("g")
		a.throughStates(func() {
			ask(s, a.speaking().joinRequest())
			ask(s, a.ofType("").joinRequest())
			ask(s, a.called("").speaking().joinRequest())
			ask(s, a.called("").ofType("").joinRequest())
		})
		b := s.classicMember("h").found()
		ask(s, b.called("").ofType("connect").joinRequest())
		ask(s, b.called("").speaking("other").joinRequest())
		ask(s, b.ofType("connect").joinRequest())
	})

	cases.story("an unknown member", func(s *side) {
		a := s.classicMember("g")
		a.throughStates(func() { ask(s, a.called("stranger").joinRequest()) })
	})

	cases.story("bad names and timeouts", func(s *side) {
		a := s.classicMember("g")
		for _, m := range []*classicMember{a, a.called("stranger")} {
			ask(s, m.ofGroup("").joinRequest())
			ask(s, m.ofGroup("").timingOut(1, 1).joinRequest())
			for _, session := range []int32{-1, 0, 99, 1800001} {
				ask(s, m.timingOut(session, longTimeoutMillis).joinRequest())
			}
		}
		ask(s, a.describeRequest())
		a.timingOut(1800000, longTimeoutMillis).found()
	})

	cases.newest().story("a protocol named twice", func(s *side) {
		s.differs("A protocol named twice in JoinGroup", "JoinGroup", "no reply", "*ErrorCode:NONE*")
		a := s.classicMember("g").speaking("x", "x")
		s.expectSilenceOfKafka(a.conn)
		a.join()
	})

	cases.from(4).story("an id that is given out", func(s *side) {
		a := s.classicMember("g")
		unused := a.called(ask(s, a.joinRequest()).MemberID)
		a.awaitGroup("Empty", 0)
		ask(s, unused.in(0).heartbeatRequest())
		ask(s, unused.in(0).syncRequest())
		a.found() // An empty group does not wait for it.
		finish := a.beginJoin()
		a.awaitGroup("PreparingRebalance", 1)
		ask(s, leaveRequest(unused))
		finish()
		ask(s, unused.joinRequest())
	})

	cases.story("a member leaves while it waits", func(s *side) {
		a := s.classicMember("g").found()
		b := a.stableWith(s.classicMember("g"))
		finish := a.beginJoin()
		a.awaitGroup("PreparingRebalance", 2)
		ask(s, leaveRequest(a))
		finish()
		b.join()
	})

	cases.newest().story("a member does not rejoin in time", func(s *side) {
		a := s.classicMember("g").timingOut(longTimeoutMillis, 2000).found()
		b := s.classicMember("g").timingOut(longTimeoutMillis, 2000).found()
		ask(s, a.heartbeatRequest())
		ask(s, b.heartbeatRequest())
	})

	cases.newest().story("a member does not sync in time", func(s *side) {
		a := s.classicMember("g").timingOut(longTimeoutMillis, 200).join()
		a.awaitGroup("Empty", 0)
		ask(a, a.syncRequest(a))
	})

	cases.newest().story("a session expires", func(s *side) {
		a := s.classicMember("g").timingOut(200, longTimeoutMillis).join()
		a.awaitGroup("Empty", 0)
		s.classicMember("g").join()
	})
}

func TestStaticMembers(t *testing.T) {
	cases := api(t, kmsg.JoinGroup).from(5)

	cases.story("the leader and a follower return", func(s *side) {
		a := s.classicMember("g").static("a").found()
		b := a.stableWith(s.classicMember("g").static("b"))
		for _, old := range []*classicMember{a, b} {
			next := old.called("").join()
			ask(s, next.syncRequest())
			ask(s, old.joinRequest())
			ask(s, a.describeRequest())
		}
	})

	cases.story("returns in each state", func(s *side) {
		a := s.classicMember("g").static("a").speaking("range", "sticky").join()
		a = a.called("").found()
		a = a.called("").speaking("sticky").found()
		b := s.classicMember("g").speaking("sticky")
		finish := b.beginJoin()
		a.awaitGroup("PreparingRebalance", 2)
		a.called("").join()
		finish()
	})

	cases.story("fences a join that waits", func(s *side) {
		a := s.classicMember("g").static("a").found()
		old := s.classicMember("g").static("b")
		fenced := old.beginJoin()
		a.awaitGroup("PreparingRebalance", 2)
		finish := s.classicMember("g").static("b").beginJoin()
		fenced()
		a.join()
		finish()
	})

	cases.story("ids that do not go together", func(s *side) {
		a := s.classicMember("g").static("a").found()
		ask(s, a.static("other").joinRequest())
		ask(s, a.called("stranger").joinRequest())
		ask(s, a.called("stranger").static("other").joinRequest())
	})

	cases.story("an instance id with an id that was given out", func(s *side) {
		const row = "JoinGroup with an instance id, and a member id that was given out without one"
		s.differs(row, "JoinGroup.ErrorCode", "UNKNOWN_SERVER_ERROR", "UNKNOWN_MEMBER_ID")
		s.differs(row, "JoinGroup.MemberID", `""`, "<member 1>")
		dynamic := s.classicMember("g")
		ask(s, dynamic.called(ask(s, dynamic.joinRequest()).MemberID).static("b").joinRequest())
	})

	cases.story("an empty instance id", func(s *side) {
		ask(s, s.classicMember("g").static("").found().describeRequest())
	})
}
