//go:build conformance

package conformance

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The member epochs that ask for something.
const joiningEpoch, leavingEpoch, pausingEpoch = 0, -1, -2

type consumerHeartbeat = kmsg.ConsumerGroupHeartbeatRequest

// consumerMember speaks the consumer protocol (KIP-848). It asks for the range
// assignor, whose result is fully specified.
type consumerMember struct {
	membership
	side   *side
	topics []string
	// assigned is what it was last told to own.
	assigned []kmsg.ConsumerGroupHeartbeatRequestTopic
}

func (s *side) consumerMember(group, id string, topics ...topic) *consumerMember {
	m := &consumerMember{membership: membership{group: s.name(group), id: id}, side: s}
	s.alias(id, id)
	return m.of(topics...)
}

// groupTopic is createTopic, and also waits for Kafka's group coordinator, which
// hears of a topic last. The group that finds out is none of the case's own.
func (s *side) groupTopic(short string, partitions int) topic {
	t := s.createTopic(short, partitions)
	scout := &consumerMember{membership: membership{group: newPrefix() + "scout", id: "scout"}, topics: []string{t.name}}
	settle(s, scout.joinRequest(), func(r *kmsg.ConsumerGroupHeartbeatResponse) bool {
		return r.Assignment != nil && len(r.Assignment.Topics) > 0
	})
	quietly(s, scout.in(leavingEpoch).bareRequest())
	return t
}

// These return a changed copy.

func (m consumerMember) called(id string) *consumerMember       { m.id = id; return &m }
func (m consumerMember) static(instance string) *consumerMember { m.instance = &instance; return &m }
func (m consumerMember) in(epoch int32) *consumerMember         { m.generation = epoch; return &m }

func (m consumerMember) of(topics ...topic) *consumerMember {
	m.topics = []string{}
	for _, t := range topics {
		m.topics = append(m.topics, t.name)
	}
	return &m
}

// bareRequest says nothing but who it is from.
func (m *consumerMember) bareRequest() *consumerHeartbeat {
	return &consumerHeartbeat{Group: m.group, MemberID: m.id, InstanceID: m.instance, MemberEpoch: m.generation, RebalanceTimeoutMillis: -1}
}

// ackRequest says that m owns just what it was assigned.
func (m *consumerMember) ackRequest() *consumerHeartbeat {
	request := m.bareRequest()
	request.Topics = append([]kmsg.ConsumerGroupHeartbeatRequestTopic{}, m.assigned...)
	return request
}

// fullRequest says everything.
func (m *consumerMember) fullRequest() *consumerHeartbeat {
	request := m.ackRequest()
	request.RebalanceTimeoutMillis, request.SubscribedTopicNames, request.ServerAssignor = longTimeoutMillis, m.topics, new("range")
	return request
}

func (m *consumerMember) joinRequest() *consumerHeartbeat {
	request := m.fullRequest()
	request.MemberEpoch, request.Topics = joiningEpoch, request.Topics[:0]
	return request
}

// beat sends a request, and heeds the reply.
func (m *consumerMember) beat(request *consumerHeartbeat) *consumerMember {
	m.heed(ask(m.side, request))
	return m
}

func (m *consumerMember) heed(reply *kmsg.ConsumerGroupHeartbeatResponse) {
	if reply.ErrorCode != 0 || reply.MemberID == nil {
		return
	}
	m.id, m.generation = *reply.MemberID, reply.MemberEpoch
	if reply.Assignment != nil {
		m.assigned = nil
		for _, t := range reply.Assignment.Topics {
			m.assigned = append(m.assigned, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: t.TopicID, Partitions: t.Partitions})
		}
	}
}

func (m *consumerMember) join() *consumerMember { return m.beat(m.joinRequest()) }
func (m *consumerMember) ack() *consumerMember  { return m.beat(m.ackRequest()) }
func (m *consumerMember) leave()                { ask(m.side, m.in(leavingEpoch).bareRequest()) }
func (m *consumerMember) pause()                { ask(m.side, m.in(pausingEpoch).bareRequest()) }

func (m *consumerMember) describeGroup() {
	ask(m.side, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{m.group}})
}

// shareWith has a second member join, and both reach their targets.
func (m *consumerMember) shareWith(newcomer *consumerMember) *consumerMember {
	newcomer.join()
	m.ack().ack()
	return newcomer.ack()
}

// awaitPartitions heartbeats until m is assigned so many, and compares only which.
func (m *consumerMember) awaitPartitions(count int) {
	held := 0
	if !eventually(func() bool {
		m.heed(quietly(m.side, m.ackRequest()))
		held = 0
		for _, t := range m.assigned {
			held += len(t.Partitions)
		}
		return held == count
	}) {
		m.side.fatalf("%s has %d partitions, and not %d", m.id, held, count)
	}
	m.side.note("assigned", m.assigned)
}
