//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// groupIDs is name for several. The empty one stays empty.
func (s *side) groupIDs(groups []string) (ids []string) {
	for _, group := range groups {
		if group != "" {
			group = s.name(group)
		}
		ids = append(ids, group)
	}
	return ids
}

func (s *side) describeGroupsRequest(groups ...string) *kmsg.DescribeGroupsRequest {
	return &kmsg.DescribeGroupsRequest{Groups: s.groupIDs(groups), IncludeAuthorizedOperations: true}
}

func (s *side) describeConsumersRequest(groups ...string) *kmsg.ConsumerGroupDescribeRequest {
	return &kmsg.ConsumerGroupDescribeRequest{Groups: s.groupIDs(groups), IncludeAuthorizedOperations: true}
}

func (s *side) deleteGroupsRequest(groups ...string) *kmsg.DeleteGroupsRequest {
	return &kmsg.DeleteGroupsRequest{Groups: s.groupIDs(groups)}
}

// groupsOfEveryKind returns the names of such groups, and of one that does not exist.
func (s *side) groupsOfEveryKind(orders topic) []string {
	s.classicMember("classic", orders).found()
	s.classicMember("connect").ofType("connect").found()
	ask(s, leaveRequest(s.classicMember("empty classic").found()))
	s.consumerMember("consumer", "a", orders).join()
	s.consumerMember("empty consumer", "a", orders).join().leave()
	ask(s, commitRequest(s.outsider("offsets only"), at(orders, 0, 1)))
	return []string{"classic", "connect", "empty classic", "consumer", "empty consumer", "offsets only", "absent"}
}

func TestDescribeGroups(t *testing.T) {
	for key, describe := range map[kmsg.Key]func(s *side, groups ...string){
		kmsg.DescribeGroups:        func(s *side, groups ...string) { ask(s, s.describeGroupsRequest(groups...)) },
		kmsg.ConsumerGroupDescribe: func(s *side, groups ...string) { ask(s, s.describeConsumersRequest(groups...)) },
	} {
		api(t, key).story(key.Name()+" of every kind", func(s *side) {
			groups := s.groupsOfEveryKind(s.groupTopic("orders", 2))
			describe(s, groups...)
			describe(s, "classic", "classic")
			describe(s, "consumer", "consumer")
			describe(s)
		})
	}

	api(t, kmsg.DescribeGroups).story("in each state", func(s *side) {
		a := s.classicMember("g").static("a")
		a.throughStates(func() { ask(s, s.describeGroupsRequest("g")) })
	})
}

func TestListGroups(t *testing.T) {
	cases := api(t, kmsg.ListGroups)

	cases.story("of every kind", func(s *side) {
		s.groupsOfEveryKind(s.groupTopic("orders", 1))
		ask(s, &kmsg.ListGroupsRequest{})
		for _, states := range [][]string{{"Stable"}, {"EMPTY", "dead"}, {" stable "}, {"nonsense"}, {""}} {
			ask(s, &kmsg.ListGroupsRequest{StatesFilter: states})
		}
		for _, types := range [][]string{{"classic"}, {"Consumer", "share"}, {" classic "}, {"nonsense"}, {""}} {
			ask(s, &kmsg.ListGroupsRequest{TypesFilter: types})
			ask(s, &kmsg.ListGroupsRequest{TypesFilter: types, StatesFilter: []string{"Empty"}})
		}
	})

	cases.newest().story("in each state", func(s *side) {
		s.classicMember("g").throughStates(func() { ask(s, &kmsg.ListGroupsRequest{}) })
	})
}

func TestDeleteGroups(t *testing.T) {
	cases := api(t, kmsg.DeleteGroups)

	cases.story("of every kind", func(s *side) {
		orders := s.groupTopic("orders", 1)
		groups := s.groupsOfEveryKind(orders)
		ask(s, s.deleteGroupsRequest(groups...))
		ask(s, s.deleteGroupsRequest(groups...))
		ask(s, &kmsg.ListGroupsRequest{})
		ask(s, offsetsRequest(s.outsider("offsets only"), at(orders, 0, 0)))
		ask(s, s.deleteGroupsRequest())
		s.classicMember("empty classic").join()
		s.consumerMember("empty consumer", "a", orders).join()
	})

	cases.story("in each state, named twice", func(s *side) {
		s.classicMember("g").throughStates(func() { ask(s, s.deleteGroupsRequest("g", "g")) })
	})
}

// Every case shares the group "", so only one uses it at a time.
func TestGroupWithoutName(t *testing.T) {
	api(t, kmsg.OffsetCommit).newest().alone().story("has offsets", func(s *side) {
		orders, nameless := s.groupTopic("orders", 1), membership{generation: -1}
		s.cleanup(func() { ask(s, s.deleteGroupsRequest("")) })
		look := func() {
			ask(s, offsetsRequest(nameless, at(orders, 0, 0)))
			ask(s, s.describeGroupsRequest(""))
			ask(s, s.describeConsumersRequest(""))
			ask(s, offsetDeleteRequest("", at(orders, 0, 0)))
			ask(s, s.deleteGroupsRequest(""))
		}
		look()
		ask(s, commitRequest(nameless, at(orders, 0, 1)))
		look()
		p := s.transactor("t")
		ask(s, p.addGroupRequest(""))
		ask(s, p.offsetsRequest(nameless, at(orders, 0, 2)))
		p.end(commit)
		look()
	})
}
