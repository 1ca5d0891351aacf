//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// impostors returns what m is not: of another generation, id, instance or group.
func (m *classicMember) impostors() []*classicMember {
	return []*classicMember{
		m.in(m.generation + 1), m.in(m.generation - 1), m.called("stranger"), m.called(""), m.called("stranger").static("other"), m.ofGroup(""),
	}
}

func TestSyncGroup(t *testing.T) {
	cases := api(t, kmsg.SyncGroup)

	cases.story("a follower waits for the leader", func(s *side) {
		a := s.classicMember("g").found()
		b := a.admit(s.classicMember("g"))
		waiting := send(b, b.syncRequest(b))
		ask(a, a.syncRequest(a, b))
		waiting.reply()
		ask(b, b.syncRequest())
		ask(a, a.syncRequest(b, a))
	})

	cases.story("the leader forgets, invents and repeats members", func(s *side) {
		a := s.classicMember("g").found()
		b := a.admit(s.classicMember("g"))
		ask(a, a.syncRequest(b, a.called("stranger")))
		ask(b, b.syncRequest())
		ask(s, a.describeRequest())
		c := s.classicMember("h").join()
		ask(c, c.syncRequest(c, c))
	})

	cases.story("the leader leaves in place of assigning", func(s *side) {
		a := s.classicMember("g").found()
		b := a.admit(s.classicMember("g"))
		waiting := send(b, b.syncRequest())
		ask(s, leaveRequest(a))
		waiting.reply()
	})

	cases.story("from impostors", func(s *side) {
		a := s.classicMember("g").static("a")
		a.throughStates(func() {
			for _, m := range a.impostors() {
				ask(s, m.syncRequest())
			}
		})
	})

	cases.from(5).story("of another protocol", func(s *side) {
		a := s.classicMember("g")
		a.throughStates(func() {
			ask(s, a.ofType("connect").syncRequest())
			ask(s, a.speaking("other").syncRequest())
			ask(s, a.speaking().syncRequest())
		})
	})
}

func TestHeartbeat(t *testing.T) {
	api(t, kmsg.Heartbeat).story("from a member and from impostors", func(s *side) {
		a := s.classicMember("g").static("a")
		a.throughStates(func() {
			for _, m := range append(a.impostors(), a, a.static("other")) {
				ask(s, m.heartbeatRequest())
			}
		})
	})
}

func TestLeaveGroup(t *testing.T) {
	cases := api(t, kmsg.LeaveGroup)

	cases.story("strangers", func(s *side) {
		a := s.classicMember("g")
		a.throughStates(func() {
			ask(s, leaveRequest(a.called("stranger")))
			ask(s, leaveRequest(a.called("")))
			ask(s, leaveRequest(a.ofGroup("")))
			ask(s, &kmsg.LeaveGroupRequest{Group: a.group})
		})
		ask(s, leaveRequest(a))
	})

	cases.from(3).story("several at once", func(s *side) {
		a := s.classicMember("g").found()
		b := a.stableWith(s.classicMember("g"))
		ask(s, leaveRequest(b, a.called("stranger"), b, a))
		ask(s, a.describeRequest())
		s.classicMember("g").join()
	})

	cases.from(3).story("static members", func(s *side) {
		a := s.classicMember("g").static("a").found()
		b := a.stableWith(s.classicMember("g").static("b"))
		for _, m := range []*classicMember{a.called("stranger"), a.static("b"), a.static("other"), a.called("").static("other"), b.called("")} {
			ask(s, leaveRequest(m))
		}
		ask(s, a.describeRequest())
		a.instance = nil
		ask(s, leaveRequest(a))
		ask(s, a.describeRequest())
	})
}
