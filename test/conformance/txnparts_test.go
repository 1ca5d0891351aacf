//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestAddPartitionsToTxn(t *testing.T) {
	cases := api(t, kmsg.AddPartitionsToTxn)

	cases.story("adds", func(s *side) {
		orders, bills, p := s.createTopic("orders", 2), s.createTopic("bills", 1), s.transactor("t")
		for _, partitions := range [][]position{
			{}, {at(orders, 0, 0)}, {at(orders, 0, 0)}, {at(orders, 1, 0), at(orders, 1, 0), at(bills, 0, 0), at(orders, 0, 0)},
		} {
			ask(s, p.addRequest(partitions...))
			p.describe()
		}
		p.end(abort)
	})

	cases.story("bad partitions", func(s *side) {
		orders, p := s.createTopic("orders", 1), s.transactor("t")
		for _, bad := range []position{at(orders, 1, 0), at(orders, -1, 0), at(s.absentTopic(), 0, 0)} {
			ask(s, p.addRequest(bad))
		}
		p.describe()
		if s.version >= 4 {
			s.differs("AddPartitionsToTxn from version 4 names an unknown partition",
				"AddPartitionsToTxn.Transactions[t].Topics[orders].Partitions[0].ErrorCode", "OPERATION_NOT_ATTEMPTED", "NONE")
		}
		ask(s, p.addRequest(at(orders, 0, 0), at(orders, 1, 0)))
	})

	cases.until(3).story("internal topics", func(s *side) {
		p := s.transactor("t")
		ask(s, p.addRequest(at(topic{name: "__consumer_offsets"}, 0, 0)))
		p.describe()
	})

	cases.story("from impostors", func(s *side) {
		orders, p := s.createTopic("orders", 1), s.transactor("t").init().init()
		p.throughStates(orders, func() {
			for _, impostor := range p.impostors() {
				ask(s, impostor.addRequest(at(orders, 0, 0)))
			}
		})
	})

	cases.from(4).story("verifies", func(s *side) {
		orders, p := s.createTopic("orders", 2), s.transactor("t").init().init()
		p.throughStates(orders, func() {
			for _, claimant := range append(p.impostors(), p) {
				request := claimant.addRequest(at(orders, 0, 0), at(orders, 1, 0))
				request.Transactions[0].VerifyOnly = true
				ask(s, request)
			}
		})
	})

	cases.from(4).story("several transactions", func(s *side) {
		orders, request := s.createTopic("orders", 1), &kmsg.AddPartitionsToTxnRequest{}
		for _, p := range []*transactor{s.transactor("a"), s.transactor("b"), s.newTransactor("unknown")} {
			request.Transactions = append(request.Transactions, p.addRequest(at(orders, 0, 0)).Transactions...)
		}
		ask(s, request)
	})
}

func TestAddOffsetsToTxn(t *testing.T) {
	api(t, kmsg.AddOffsetsToTxn).story("from a producer and from impostors", func(s *side) {
		s.firstProtocol()
		p := s.transactor("t").init().init()
		p.throughStates(s.createTopic("orders", 1), func() {
			for _, impostor := range p.impostors() {
				ask(s, impostor.addGroupRequest(s.name("g")))
			}
		})
		for range 2 {
			ask(s, p.addGroupRequest(s.name("g")))
			p.describe()
		}
		p.end(commit)
	})
}

func TestTxnOffsetCommit(t *testing.T) {
	// enter does what the protocol needs before offsets may join a transaction.
	enter := func(p *transactor) *transactor {
		if p.side.version < 5 {
			p.side.firstProtocol()
			ask(p.side, p.addGroupRequest(p.side.name("g")))
		}
		return p
	}
	cases := api(t, kmsg.TxnOffsetCommit)

	cases.story("takes effect on a commit", func(s *side) {
		orders, tool, p := s.createTopic("orders", 1), s.outsider("g"), s.transactor("t")
		for i, outcome := range []bool{abort, commit, abort} {
			ask(s, enter(p).offsetsRequest(tool, at(orders, 0, int64(i))))
			ask(s, stableOffsetsRequest(tool, at(orders, 0, 0)))
			ask(s, s.describeGroupsRequest("g"))
			p.end(outcome)
			ask(s, stableOffsetsRequest(tool))
		}
	})

	cases.story("good and bad partitions", func(s *side) {
		orders, tool, p := s.createTopic("orders", 2), s.outsider("g"), s.transactor("t")
		for _, positions := range append(s.oddCommits(orders), overOneBatch(orders)) {
			ask(s, enter(p).offsetsRequest(tool, positions...))
			p.end(commit)
			ask(s, offsetsRequest(tool))
		}
	})

	cases.alone().story("to a group that was not added", func(s *side) {
		orders, p := s.createTopic("orders", 1), s.transactor("t")
		p.throughStates(orders, func() { ask(s, p.offsetsRequest(s.outsider("g"), at(orders, 0, 1))) })
		p.end(abort)
	})

	cases.story("from impostors", func(s *side) {
		orders, tool, p := s.createTopic("orders", 1), s.outsider("g"), enter(s.transactor("t").init().init())
		for _, impostor := range p.impostors() {
			ask(s, impostor.offsetsRequest(tool, at(orders, 0, 1), at(orders, 1, 1)))
		}
		ask(s, p.offsetsRequest(tool, at(orders, 0, 2)))
		s.transactor("t")
		ask(s, p.offsetsRequest(tool, at(orders, 0, 3)))
		ask(s, stableOffsetsRequest(tool, at(orders, 0, 0)))
	})

	cases.from(2).story("to a classic group in each state", func(s *side) {
		orders, a, p := s.createTopic("orders", 1), s.classicMember("g").static("a"), enter(s.transactor("t"))
		ask(s, p.offsetsRequest(a.called("stranger").in(1).membership, at(orders, 0, 1)))
		a.throughStates(func() {
			for _, from := range a.claims() {
				ask(s, p.offsetsRequest(from, at(orders, 0, 1)))
			}
		})
		p.end(abort)
	})

	cases.from(2).story("to a consumer group", func(s *side) {
		orders, p := s.groupTopic("orders", 2), enter(s.transactor("t"))
		for _, from := range s.consumerClaims(orders) {
			ask(s, p.offsetsRequest(from, at(orders, 0, 1)))
			ask(s, p.offsetsRequest(from, at(orders, 1, 1)))
		}
		p.end(abort)
	})

	cases.newest().story("races other changes", func(s *side) {
		orders, tool, p, rival := s.createTopic("orders", 1), s.outsider("g"), s.transactor("t"), s.transactor("rival")
		for _, race := range []func(){
			func() { ask(s, commitRequest(tool, at(orders, 0, 2))) },
			func() { ask(s, offsetDeleteRequest(tool.group, at(orders, 0, 0))) },
			func() { ask(s, s.deleteGroupsRequest("g")) },
			func() { ask(s, rival.offsetsRequest(tool, at(orders, 0, 3))); rival.end(commit) },
		} {
			ask(s, p.offsetsRequest(tool, at(orders, 0, 1)))
			race()
			ask(s, stableOffsetsRequest(tool, at(orders, 0, 0)))
			p.end(commit)
			ask(s, stableOffsetsRequest(tool, at(orders, 0, 0)))
			ask(s, s.describeGroupsRequest("g"))
		}
	})
}
