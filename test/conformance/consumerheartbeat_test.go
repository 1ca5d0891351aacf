//go:build conformance

package conformance

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestConsumerGroupHeartbeat(t *testing.T) {
	cases := api(t, kmsg.ConsumerGroupHeartbeat)

	cases.story("a partition moves only once it is given up", func(s *side) {
		orders := s.groupTopic("orders", 3)
		a := s.consumerMember("g", "a", orders).join().ack()
		a.beat(a.bareRequest()).beat(a.fullRequest())
		b := s.consumerMember("g", "b", orders).join()
		a.describeGroup()
		stillOwning := a.ackRequest()
		a.beat(a.bareRequest()).beat(stillOwning).beat(a.bareRequest())
		b.ack().describeGroup()
		a.ack().describeGroup()
		b.ack().describeGroup()
		a.leave()
		b.describeGroup()
		b.ack().leave()
		b.describeGroup()
	})

	cases.story("subscriptions change", func(s *side) {
		orders, bills := s.groupTopic("orders", 2), s.groupTopic("bills", 1)
		a := s.consumerMember("g", "a").join()
		for _, topics := range [][]topic{{orders}, {orders, bills, bills}, {bills, orders}, {bills, s.absentTopic()}, {}} {
			a = a.of(topics...)
			a.beat(a.fullRequest()).describeGroup()
			a.ack().describeGroup()
		}
	})

	cases.story("a member joins with no topics", func(s *side) {
		orders := s.groupTopic("orders", 1)
		b := s.consumerMember("g", "b", orders).join()
		s.consumerMember("g", "c", orders).join().leave()
		s.consumerMember("g", "a").join()
		s.differs("A member joins with no topics while the target is out of date", "partitions", "null", "{{*Partitions:[0]}}")
		b.heed(quietly(s, b.ackRequest()))
		s.note("partitions", b.assigned)
	})

	cases.story("a member's details change", func(s *side) {
		a := s.consumerMember("g", "a", s.groupTopic("orders", 2)).join()
		for _, change := range []func(*consumerHeartbeat){
			func(r *consumerHeartbeat) { r.RackID = new("east") },
			func(r *consumerHeartbeat) { r.RebalanceTimeoutMillis = 50000 },
			func(r *consumerHeartbeat) { r.ServerAssignor = new("uniform") },
			func(*consumerHeartbeat) { s.clientID = "another" },
		} {
			request := a.bareRequest()
			change(request)
			a.beat(request).describeGroup()
		}
	})

	cases.story("topics come, grow and go", func(s *side) {
		a := s.consumerMember("g", "a", topic{name: s.name("orders")}).join()
		orders := s.groupTopic("orders", 1)
		a.awaitPartitions(1)
		atNewest(s, &kmsg.CreatePartitionsRequest{
			TimeoutMillis: requestTimeoutMillis, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: orders.name, Count: 3}},
		})
		a.awaitPartitions(3)
		s.removeTopic(orders)
		a.awaitPartitions(0)
		a.ack().describeGroup()
	})

	cases.story("the uniform assignor", func(s *side) {
		orders := s.groupTopic("orders", 4)
		a, b := s.consumerMember("g", "a", orders), s.consumerMember("g", "b", orders)
		for _, m := range []*consumerMember{a, b} {
			request := m.joinRequest()
			request.ServerAssignor = nil
			m.beat(request)
		}
		a.ack().ack()
		b.ack().describeGroup()
	})

	cases.story("epochs that are not the member's", func(s *side) {
		orders := s.groupTopic("orders", 2)
		a := s.consumerMember("g", "a", orders).join()
		before := *a
		a.shareWith(s.consumerMember("g", "b", orders))
		ask(s, a.in(a.generation+1).ackRequest())
		ask(s, a.in(1).ackRequest())
		ask(s, before.ackRequest())
		ask(s, before.bareRequest())
		ask(s, a.in(before.generation).fullRequest())
		a.join().describeGroup()
	})

	cases.story("a member has lost the reply with its epoch", func(s *side) {
		s.differs("A heartbeat with the member's previous epoch", "ConsumerGroupHeartbeat.Assignment", "null", "{Topics:*}")
		orders := s.groupTopic("orders", 2)
		a := s.consumerMember("g", "a", orders).join()
		before := a.generation
		a.shareWith(s.consumerMember("g", "b", orders))
		ask(s, a.in(before).ackRequest())
	})

	cases.story("unknown groups and members", func(s *side) {
		a := s.consumerMember("g", "a")
		for range 2 {
			stranger := a.called("stranger")
			for _, m := range []*consumerMember{stranger, stranger.static("other")} {
				ask(s, m.in(2).bareRequest())
				m.leave()
				m.pause()
			}
			a.describeGroup()
			a.join()
		}
	})

	cases.story("malformed", func(s *side) {
		a := s.consumerMember("g", "a")
		for _, spoil := range []func(*consumerHeartbeat){
			func(r *consumerHeartbeat) { r.Group = "" },
			func(r *consumerHeartbeat) { r.Group = " " },
			func(r *consumerHeartbeat) { r.MemberID, r.MemberEpoch = "", 1 },
			func(r *consumerHeartbeat) { r.MemberID, r.MemberEpoch = "", leavingEpoch },
			func(r *consumerHeartbeat) { r.MemberID, r.MemberEpoch, r.InstanceID = "", pausingEpoch, new("a") },
			func(r *consumerHeartbeat) { r.InstanceID = new("") },
			func(r *consumerHeartbeat) { r.RackID = new("") },
			func(r *consumerHeartbeat) { r.RebalanceTimeoutMillis = -1 },
			func(r *consumerHeartbeat) { r.Topics = nil },
			func(r *consumerHeartbeat) { r.Topics = make([]kmsg.ConsumerGroupHeartbeatRequestTopic, 1) },
			func(r *consumerHeartbeat) { r.SubscribedTopicNames = nil },
			func(r *consumerHeartbeat) { r.MemberEpoch = -3 },
			func(r *consumerHeartbeat) { r.ServerAssignor = new("nonsense") },
			func(r *consumerHeartbeat) { r.ServerAssignor = new("") },
		} {
			request := a.joinRequest()
			spoil(request)
			ask(s, request)
		}
		a.describeGroup()
		a.called("").join()
	})

	cases.story("a static member pauses and returns", func(s *side) {
		orders := s.groupTopic("orders", 2)
		a := s.consumerMember("g", "a", orders).static("i").join()
		b := a.shareWith(s.consumerMember("g", "b", orders).static("j"))
		next := s.consumerMember("g", "next", orders).static("i")
		next.join()
		ask(s, a.static("j").bareRequest())
		ask(s, a.static("k").bareRequest())
		a.pause()
		a.describeGroup()
		a.ack()
		b.ack()
		next.join().describeGroup()
		a.ack().pause()
		a.leave()
		next.pause()
		next.join().leave()
		b.ack().describeGroup()
	})

	cases.story("a static member repeats its first heartbeat", func(s *side) {
		a := s.consumerMember("g", "a").static("i").join()
		s.differs("A static member repeats its first heartbeat", "refusal", "[111]", "null")
		s.note("refusal", errorCodes(quietly(s, a.joinRequest())))
		a.ack().describeGroup()
	})

	cases.story("a member does not give up a partition in time", func(s *side) {
		orders := s.groupTopic("orders", 2)
		a := s.consumerMember("g", "a", orders)
		request := a.joinRequest()
		request.RebalanceTimeoutMillis = 100
		a.beat(request)
		b := s.consumerMember("g", "b", orders).join()
		a.ack()
		b.awaitPartitions(2)
		a.ack().describeGroup()
	})

	cases.from(1).story("a pattern", func(s *side) {
		s.groupTopic("orders", 2)
		s.groupTopic("orders-old", 1)
		a := s.consumerMember("g", "a")
		subscribe := func(pattern string) *consumerHeartbeat {
			request := a.joinRequest()
			request.SubscribedTopicNames, request.SubscribedTopicRegex = nil, &pattern
			return request
		}
		for _, bad := range []string{"(", "a**", `(a)\1`, "(?=a)"} {
			ask(s, subscribe(bad))
		}
		a.describeGroup()
		const row = "A subscription to a pattern"
		s.differs(row, "ConsumerGroupHeartbeat.Assignment.Topics", "null", "{{TopicID:<id of orders> Partitions:[0 1]}}")
		s.differs(row, "ConsumerGroupDescribe.*Epoch", "3", "2")
		a.beat(subscribe(s.name("ord.*s")))
		a.awaitPartitions(2)
		a.describeGroup()
	})
}
