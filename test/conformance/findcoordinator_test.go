//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The kinds of key that FindCoordinator takes.
const groupKeyKind, transactionKeyKind, shareKeyKind = 0, 1, 2

func findRequest(kind int8, keys ...string) *kmsg.FindCoordinatorRequest {
	return &kmsg.FindCoordinatorRequest{CoordinatorType: kind, CoordinatorKey: keys[0], CoordinatorKeys: keys}
}

func TestFindCoordinator(t *testing.T) {
	cases := api(t, kmsg.FindCoordinator)

	cases.story("of groups and transactions", func(s *side) {
		for _, kind := range []int8{groupKeyKind, transactionKeyKind} {
			ask(s, findRequest(kind, s.name("a")))
			ask(s, findRequest(kind, s.name("a"), s.name("b"), "ü"))
			ask(s, findRequest(kind, ""))
		}
	})

	cases.from(4).story("no key, and one twice", func(s *side) {
		ask(s, &kmsg.FindCoordinatorRequest{})
		ask(s, findRequest(groupKeyKind, s.name("a"), s.name("a")))
	})

	cases.from(1).story("of other kinds of key", func(s *side) {
		ask(s, findRequest(shareKeyKind, s.name("a")))
		ask(s, findRequest(9, s.name("a")))
		ask(s, findRequest(-1, s.name("a")))
	})
}

func TestNotCoordinator(t *testing.T) {
	// elsewhere returns a connection to a broker that does not coordinate.
	elsewhere := func(s *side, kind int8) *conn {
		return s.dial(atNewest(s, findRequest(kind, "any")).Coordinators[0].NodeID%3 + 1)
	}
	refused := func(key kmsg.Key, kind int8, story func(s *side, c *conn, orders topic)) {
		api(t, key).on(trio).story(key.Name(), func(s *side) { story(s, elsewhere(s, kind), s.createTopic("orders", 1)) })
	}
	stranger := func(s *side) *classicMember { return s.classicMember("g").called("stranger") }

	refused(kmsg.JoinGroup, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, stranger(s).joinRequest()) })
	refused(kmsg.SyncGroup, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, stranger(s).syncRequest()) })
	refused(kmsg.Heartbeat, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, stranger(s).heartbeatRequest()) })
	refused(kmsg.LeaveGroup, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, leaveRequest(stranger(s))) })
	refused(kmsg.DescribeGroups, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.describeGroupsRequest("g")) })
	refused(kmsg.DeleteGroups, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.deleteGroupsRequest("g")) })
	refused(kmsg.ConsumerGroupDescribe, groupKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.describeConsumersRequest("g")) })
	refused(kmsg.ConsumerGroupHeartbeat, groupKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, s.consumerMember("g", "a", orders).joinRequest())
	})
	refused(kmsg.OffsetCommit, groupKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, commitRequest(s.outsider("g"), at(orders, 0, 1), at(orders, 1, 1)))
	})
	refused(kmsg.OffsetFetch, groupKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, offsetsRequest(s.outsider("g"), at(orders, 0, 0)))
	})
	refused(kmsg.OffsetDelete, groupKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, offsetDeleteRequest(s.name("g"), at(orders, 0, 0), at(orders, 1, 0)))
	})
	refused(kmsg.TxnOffsetCommit, groupKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, s.newTransactor("t").offsetsRequest(s.outsider("g"), at(orders, 0, 1)))
	})
	refused(kmsg.InitProducerID, transactionKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.newTransactor("t").initRequest()) })
	refused(kmsg.AddPartitionsToTxn, transactionKeyKind, func(s *side, c *conn, orders topic) {
		ask(c, s.newTransactor("t").addRequest(at(orders, 0, 0)))
	})
	refused(kmsg.AddOffsetsToTxn, transactionKeyKind, func(s *side, c *conn, _ topic) {
		ask(c, s.newTransactor("t").addGroupRequest(s.name("g")))
	})
	refused(kmsg.EndTxn, transactionKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.newTransactor("t").endRequest(commit)) })
	refused(kmsg.DescribeTransactions, transactionKeyKind, func(s *side, c *conn, _ topic) { ask(c, s.newTransactor("t").describeRequest()) })
}
