//go:build conformance

package conformance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxGroupSize is group.max.size and group.consumer.max.size.
const maxGroupSize = 4

func TestGroupLimits(t *testing.T) {
	joins, heartbeats := api(t, kmsg.JoinGroup), api(t, kmsg.ConsumerGroupHeartbeat)

	joins.story("a full classic group", func(s *side) {
		g := newClassicGroup(s, "g")
		for range maxGroupSize {
			g.add(s.classicMember("g"))
			g.completeJoin()
		}
		for range 2 {
			ask(s, s.classicMember("g").joinRequest())
			ask(s, s.classicMember("g").called("stranger").joinRequest())
			g.members[1].join()
			g.assign()
		}
	})

	joins.newest().story("a static member returns to a full classic group", func(s *side) {
		g := newClassicGroup(s, "g")
		for i := range maxGroupSize {
			g.add(s.classicMember("g").static(fmt.Sprint(i)))
			g.completeJoin()
		}
		g.assign()
		s.differs("A static member returns to a full classic group", "refusal", "[81]", "null")
		s.note("refusal", errorCodes(quietly(s, g.members[1].called("").joinRequest())))
	})

	fill := func(s *side) *consumerMember {
		for i := 1; i < maxGroupSize; i++ {
			s.consumerMember("g", fmt.Sprint("m", i)).join()
		}
		return s.consumerMember("g", "last").static("i").join()
	}

	heartbeats.story("a full consumer group", func(s *side) {
		last := fill(s)
		s.consumerMember("g", "extra").join()
		ask(s, s.classicMember("g").joinRequest())
		s.consumerMember("g", "m1").join()
		last.leave()
		s.consumerMember("g", "extra").join().describeGroup()
	})

	heartbeats.story("a static member returns to a full consumer group", func(s *side) {
		fill(s).pause()
		s.consumerMember("g", "next").static("i").join()
	})

	api(t, kmsg.SyncGroup).newest().story("an assignment that no batch holds", func(s *side) {
		a := s.classicMember("g").join()
		request := a.syncRequest(a)
		request.GroupAssignment[0].MemberAssignment = make([]byte, 1100_000)
		ask(a, request)
		ask(s, a.heartbeatRequest())
		a.found()
	})

	joins.newest().story("a name that no record holds", func(s *side) {
		s.differs("An id or name of over 32,767 bytes", "JoinGroup", "closed", "*INVALID_GROUP_ID*")
		ask(s, s.classicMember(strings.Repeat("g", 1<<15)).joinRequest())
	})

	joins.newest().story("a refused request leaves no group", func(s *side) {
		ask(s, s.classicMember("joined").speaking().joinRequest())
		tooLong := at(s.createTopic("orders", 1), 0, 1).noting(new(strings.Repeat("m", maxOffsetMetadata+1)))
		ask(s, commitRequest(s.outsider("committed"), tooLong))
		s.differs("A group's first JoinGroup or OffsetCommit is refused", "DescribeGroups.Groups[*].State", "Empty", "Dead")
		askAt(s, 0, s.describeGroupsRequest("joined", "committed"))
	})
}
