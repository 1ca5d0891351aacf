//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// assignRequest is the leader's SyncGroup that gives it partitions, as consumers write that.
func (m *classicMember) assignRequest(userData []byte, t topic, partitions ...int32) *kmsg.SyncGroupRequest {
	assignment := kmsg.ConsumerMemberAssignment{UserData: userData, Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: t.name, Partitions: partitions}}}
	request := m.syncRequest(m)
	request.GroupAssignment[0].MemberAssignment = assignment.AppendTo(nil)
	return request
}

// The range assignor puts static members first, so a classic member's random id decides nothing here.
func TestMigration(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.JoinGroup, kmsg.SyncGroup, kmsg.Heartbeat, kmsg.LeaveGroup} {
		api(t, key).story(key.Name()+" in a group that is upgraded and downgraded", func(s *side) {
			orders := s.groupTopic("orders", 2)
			old := s.classicMember("g", orders).join()
			ask(old, old.assignRequest(nil, orders, 0, 1))
			modern := s.consumerMember("g", "modern", orders).static("i").join()
			modern.describeGroup()
			ask(s, old.describeRequest())
			ask(s, old.heartbeatRequest())
			ask(s, old.syncRequest())
			ask(s, old.join().syncRequest())
			modern.ack().describeGroup()
			for _, m := range append(old.impostors(), old, old.called(modern.id)) {
				ask(s, m.heartbeatRequest())
				ask(s, m.syncRequest())
			}
			ask(s, old.speaking("other").syncRequest())
			ask(s, old.ofType("connect").joinRequest())
			ask(s, old.called("").speaking("other").joinRequest())
			ask(s, leaveRequest(old.called("stranger")))
			modern.leave()
			ask(s, old.describeRequest())
			ask(s, old.heartbeatRequest())
			ask(s, old.found().describeRequest())
		})
	}

	cases := api(t, kmsg.ConsumerGroupHeartbeat)

	cases.story("empty groups change their type", func(s *side) {
		orders := s.groupTopic("orders", 1)
		ask(s, commitRequest(s.outsider("g"), at(orders, 0, 7)))
		for range 2 {
			s.consumerMember("g", "a", orders).join().leave()
			ask(s, leaveRequest(s.classicMember("g", orders).found()))
		}
		ask(s, offsetsRequest(s.outsider("g")))
	})

	cases.story("groups that cannot be upgraded", func(s *side) {
		orders := s.groupTopic("orders", 1)
		s.classicMember("connect").ofType("connect").found()
		s.classicMember("garbled").speaking("range").found()
		custom := s.classicMember("custom", orders).join()
		ask(custom, custom.assignRequest([]byte("state"), orders, 0))
		for _, group := range []string{"connect", "garbled", "custom"} {
			m := s.consumerMember(group, "a", orders).join()
			m.in(1).ack().leave()
			ask(s, s.describeGroupsRequest(group))
		}
	})

	cases.story("a classic member joins a consumer group, and an operator removes both", func(s *side) {
		orders := s.groupTopic("orders", 2)
		modern := s.consumerMember("g", "modern", orders).static("i").join()
		old := s.classicMember("g", orders)
		ask(s, old.speaking("range").static("garbled").joinRequest())
		ask(s, old.speaking().joinRequest())
		old.found()
		modern.ack().ack()
		ask(s, old.heartbeatRequest())
		old.found()
		ask(s, commitRequest(old.membership, at(orders, 1, 1)))
		ask(s, commitRequest(old.in(9).membership, at(orders, 1, 2)))
		ask(s, offsetsRequest(old.in(9).membership))
		ask(s, leaveRequest(old, old.called("").static("i")))
		modern.describeGroup()
	})

	cases.story("a static member changes its protocol", func(s *side) {
		orders := s.groupTopic("orders", 1)
		old := s.classicMember("g", orders).static("i").join()
		ask(old, old.assignRequest(nil, orders, 0))
		modern := s.consumerMember("g", "modern", orders).static("i").join()
		modern.describeGroup()
		ask(s, old.heartbeatRequest())
		modern.pause()
		again := old.called("").join()
		ask(s, again.syncRequest())
		ask(s, again.describeRequest())
	})
}
