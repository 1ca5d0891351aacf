//go:build conformance

package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const maxOffsetMetadata = 4096

// oddCommits returns sets of offsets of which some or all are bad, for a topic of two partitions.
func (s *side) oddCommits(orders topic) [][]position {
	long := func(length int) *string { return new(strings.Repeat("m", length)) }
	return [][]position{
		{},
		{at(s.absentTopic(), 0, 1)},
		{at(orders, 0, 1).noting(long(maxOffsetMetadata + 1))},
		{at(orders, 0, 2), at(orders, 2, 2), at(orders, -1, 2), at(s.absentTopic(), 0, 2), at(topic{}, 0, 2)},
		{at(orders, 0, 3).noting(long(maxOffsetMetadata)), at(orders, 1, 3).noting(long(maxOffsetMetadata + 1))},
		{at(orders, 0, 4).noting(new(strings.Repeat("ü", maxOffsetMetadata)))},
		{at(orders, 0, -1).noting(nil), at(orders, 1, -7).noting(new(""))},
		{at(orders, 0, 6), at(orders, 0, 5)},
	}
}

// overOneBatch returns more offsets than a batch of __consumer_offsets holds.
func overOneBatch(orders topic) []position {
	return slices.Repeat([]position{at(orders, 0, 1).noting(new(strings.Repeat("m", maxOffsetMetadata)))}, 260)
}

// consumerClaims returns who m is and is not, in a group where it has given up
// the second of two partitions.
func (s *side) consumerClaims(orders topic) []membership {
	a := s.consumerMember("g", "a", orders).join()
	before := a.generation
	a.shareWith(s.consumerMember("g", "b", orders))
	return []membership{
		a.membership, a.in(before).membership, a.in(1).membership, a.in(9).membership, a.in(-1).membership,
		a.static("other").membership, a.called("stranger").membership, a.called("").membership, s.outsider("g"),
	}
}

// claims returns who m is and is not.
func (m *classicMember) claims() []membership {
	return []membership{
		m.membership, m.in(m.generation + 1).membership, m.in(-1).membership, m.called("stranger").membership, m.called("").membership,
		m.static("other").membership, m.called("").in(-1).membership,
		{group: m.group, id: m.id, generation: m.generation}, {group: m.group, generation: 1}, {group: m.group, generation: -1},
	}
}

func TestOffsetCommit(t *testing.T) {
	cases := api(t, kmsg.OffsetCommit)

	cases.story("good and bad partitions", func(s *side) {
		orders, tool := s.groupTopic("orders", 2), s.outsider("g")
		for _, positions := range s.oddCommits(orders) {
			ask(s, commitRequest(tool, positions...))
			ask(s, offsetsRequest(tool))
		}
	})

	cases.story("too much at once", func(s *side) {
		orders, tool := s.groupTopic("orders", 1), s.outsider("g")
		ask(s, commitRequest(tool, overOneBatch(orders)...))
		ask(s, offsetsRequest(tool))
	})

	cases.story("bad partitions from a stranger", func(s *side) {
		orders := s.groupTopic("orders", 2)
		stranger := s.classicMember("g").found().called("stranger")
		for _, positions := range s.oddCommits(orders) {
			ask(s, commitRequest(stranger.membership, positions...))
		}
	})

	cases.story("to a classic group in each state", func(s *side) {
		orders, a := s.groupTopic("orders", 1), s.classicMember("g").static("a")
		offset := int64(0)
		ask(s, commitRequest(a.called("stranger").in(1).membership, at(orders, 0, offset)))
		a.throughStates(func() {
			for _, from := range a.claims() {
				offset++
				ask(s, commitRequest(from, at(orders, 0, offset)))
			}
			ask(s, offsetsRequest(s.outsider("g")))
		})
	})

	cases.story("to a consumer group", func(s *side) {
		orders := s.groupTopic("orders", 2)
		for i, from := range s.consumerClaims(orders) {
			ask(s, commitRequest(from, at(orders, 0, int64(i))))
			ask(s, commitRequest(from, at(orders, 0, int64(i)+100), at(orders, 1, int64(i))))
			ask(s, offsetsRequest(s.outsider("g")))
		}
		gone := s.consumerMember("h", "a", orders).join()
		gone.leave()
		ask(s, commitRequest(gone.membership, at(orders, 0, 1)))
		ask(s, commitRequest(s.outsider("h"), at(orders, 0, 1)))
	})
}

func TestOffsetFetch(t *testing.T) {
	cases := api(t, kmsg.OffsetFetch)

	cases.story("what was and was not committed", func(s *side) {
		orders, bills, tool := s.groupTopic("orders", 2), s.groupTopic("bills", 1), s.outsider("g")
		for range 2 {
			ask(s, offsetsRequest(tool, at(orders, 0, 0), at(orders, 1, 0), at(bills, 0, 0)))
			ask(s, offsetsRequest(tool, at(orders, 2, 0), at(orders, -1, 0), at(s.absentTopic(), 0, 0), at(topic{}, 0, 0)))
			ask(s, offsetsRequest(tool, at(orders, 0, 0), at(orders, 0, 0), at(bills, 0, 0), at(orders, 0, 0)))
			ask(s, offsetsRequest(tool))
			nothing := offsetsRequest(tool, at(orders, 0, 0))
			nothing.Topics[0].Partitions, nothing.Groups[0].Topics[0].Partitions = nil, nil
			ask(s, nothing)
			nothing.Topics, nothing.Groups[0].Topics = nothing.Topics[:0], nothing.Groups[0].Topics[:0]
			ask(s, nothing)
			ask(s, commitRequest(tool, at(orders, 0, 5), at(bills, 0, 6)))
		}
	})

	cases.story("of a topic that is deleted and made again", func(s *side) {
		orders, tool := s.groupTopic("orders", 1), s.outsider("g")
		ask(s, commitRequest(tool, at(orders, 0, 5)))
		s.removeTopic(orders)
		again := s.groupTopic("orders", 1)
		ask(s, offsetsRequest(tool, at(orders, 0, 0)))
		ask(s, offsetsRequest(tool, at(again, 0, 0)))
		ask(s, offsetsRequest(tool))
	})

	cases.story("while a transaction is open", func(s *side) {
		orders, tool, p := s.groupTopic("orders", 3), s.outsider("g"), s.transactor("t")
		ask(s, commitRequest(tool, at(orders, 0, 1), at(orders, 1, 1)))
		ask(s, p.offsetsRequest(tool, at(orders, 1, 2), at(orders, 2, 2)))
		all := []position{at(orders, 0, 0), at(orders, 1, 0), at(orders, 2, 0)}
		ask(s, offsetsRequest(tool, all...))
		ask(s, stableOffsetsRequest(tool, all...))
		ask(s, stableOffsetsRequest(tool))
		p.end(commit)
		ask(s, stableOffsetsRequest(tool, all...))
	})

	cases.from(8).story("of several groups", func(s *side) {
		orders := s.groupTopic("orders", 1)
		request := &kmsg.OffsetFetchRequest{}
		ask(s, request)
		for _, group := range append(s.groupsOfEveryKind(orders), "offsets only") {
			request.Groups = append(request.Groups, offsetsRequest(s.outsider(group), at(orders, 0, 0)).Groups...)
		}
		ask(s, request)
	})

	cases.from(8).story("by members", func(s *side) {
		s.differs("OffsetFetch with a member epoch and no member id", "OffsetFetch.Groups[g].ErrorCode", "UNKNOWN_SERVER_ERROR", "UNKNOWN_MEMBER_ID")
		orders := s.groupTopic("orders", 2)
		for _, from := range append(s.consumerClaims(orders), s.classicMember("h").found().claims()...) {
			ask(s, offsetsRequest(from, at(orders, 0, 0), at(s.absentTopic(), 0, 0)))
		}
	})
}

func TestOffsetDelete(t *testing.T) {
	cases := api(t, kmsg.OffsetDelete)

	cases.story("in groups of every kind", func(s *side) {
		orders, bills := s.groupTopic("orders", 1), s.groupTopic("bills", 1)
		for _, group := range []string{"classic", "connect", "empty classic", "consumer", "empty consumer", "garbled"} {
			ask(s, commitRequest(s.outsider(group), at(orders, 0, 1), at(bills, 0, 1)))
		}
		s.classicMember("garbled").speaking("range").found()
		for _, group := range append(s.groupsOfEveryKind(orders), "garbled") {
			ask(s, offsetDeleteRequest(s.name(group)))
			ask(s, offsetDeleteRequest(s.name(group), at(s.absentTopic(), 0, 0)))
			ask(s, offsetDeleteRequest(s.name(group), at(orders, 0, 0), at(orders, 1, 0), at(bills, 0, 0), at(s.absentTopic(), 0, 0)))
			ask(s, offsetsRequest(s.outsider(group)))
		}
	})

	cases.story("of a topic whose consumer is joining", func(s *side) {
		orders, bills := s.groupTopic("orders", 1), s.groupTopic("bills", 1)
		a := s.classicMember("g", orders).found()
		s.classicMember("g", bills).beginJoin()
		a.awaitGroup("PreparingRebalance", 2)
		s.differs("OffsetDelete while a classic group rebalances", "OffsetDelete.Topics[bills].Partitions[0].ErrorCode", "NONE", "GROUP_SUBSCRIBED_TO_TOPIC")
		ask(s, offsetDeleteRequest(a.group, at(bills, 0, 0)))
	})

	cases.story("in each state", func(s *side) {
		orders, bills := s.groupTopic("orders", 1), s.groupTopic("bills", 1)
		s.classicMember("g", orders).throughStates(func() {
			ask(s, offsetDeleteRequest(s.name("g"), at(orders, 0, 0), at(bills, 0, 0)))
		})
	})
}
