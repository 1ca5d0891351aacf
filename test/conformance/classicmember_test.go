//go:build conformance

package conformance

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// longTimeoutMillis outlasts any story.
const longTimeoutMillis = 60000

// expectSilenceOfKafka spares a story the full wait for a reply that never comes.
func (s *side) expectSilenceOfKafka(c *conn) {
	if s.cluster == s.pair.kafka {
		c.patience = time.Second
	}
}

// membership is who a request to a group says that it comes from.
type membership struct {
	group, id  string
	instance   *string
	generation int32 // or member epoch
}

// outsider is a tool, or a consumer that assigns partitions to itself.
func (s *side) outsider(group string) membership {
	return membership{group: s.name(group), generation: -1}
}

// classicMember speaks the classic protocol. Its joins and syncs may wait, so
// they go over a connection of its own.
type classicMember struct {
	membership
	*conn
	protocolType                   string
	protocols                      []kmsg.JoinGroupRequestProtocol
	sessionMillis, rebalanceMillis int32
}

// classicMember returns a consumer of topics, which has yet to join.
func (s *side) classicMember(group string, topics ...topic) *classicMember {
	subscription := kmsg.ConsumerMemberMetadata{Version: 1}
	for _, t := range topics {
		subscription.Topics = append(subscription.Topics, t.name)
	}
	return &classicMember{
		membership: s.outsider(group), conn: s.dial(1),
		protocolType: "consumer", protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
		sessionMillis: longTimeoutMillis, rebalanceMillis: longTimeoutMillis,
	}
}

// These return a changed copy.

func (m classicMember) called(id string) *classicMember       { m.id = id; return &m }
func (m classicMember) static(instance string) *classicMember { m.instance = &instance; return &m }
func (m classicMember) in(generation int32) *classicMember    { m.generation = generation; return &m }
func (m classicMember) ofType(name string) *classicMember     { m.protocolType = name; return &m }
func (m classicMember) ofGroup(id string) *classicMember      { m.group = id; return &m }

func (m classicMember) timingOut(sessionMillis, rebalanceMillis int32) *classicMember {
	m.sessionMillis, m.rebalanceMillis = sessionMillis, rebalanceMillis
	return &m
}

func (m classicMember) speaking(names ...string) *classicMember {
	m.protocols = nil
	for _, name := range names {
		m.protocols = append(m.protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: []byte("for " + name)})
	}
	return &m
}

func (m *classicMember) joinRequest() *kmsg.JoinGroupRequest {
	return &kmsg.JoinGroupRequest{
		Group: m.group, MemberID: m.id, InstanceID: m.instance, ProtocolType: m.protocolType, Protocols: m.protocols,
		SessionTimeoutMillis: m.sessionMillis, RebalanceTimeoutMillis: m.rebalanceMillis, Reason: new("a story says so"),
	}
}

// syncRequest gives each of the members an assignment of its own.
func (m *classicMember) syncRequest(members ...*classicMember) *kmsg.SyncGroupRequest {
	request := &kmsg.SyncGroupRequest{Group: m.group, MemberID: m.id, InstanceID: m.instance, Generation: m.generation}
	if len(m.protocols) > 0 {
		request.ProtocolType, request.Protocol = &m.protocolType, &m.protocols[0].Name
	}
	for i, to := range members {
		share := fmt.Appendf(nil, "share %d of generation %d", i, m.generation)
		request.GroupAssignment = append(request.GroupAssignment, kmsg.SyncGroupRequestGroupAssignment{MemberID: to.id, MemberAssignment: share})
	}
	return request
}

func (m *classicMember) heartbeatRequest() *kmsg.HeartbeatRequest {
	return &kmsg.HeartbeatRequest{Group: m.group, MemberID: m.id, InstanceID: m.instance, Generation: m.generation}
}

func (m *classicMember) describeRequest() *kmsg.DescribeGroupsRequest {
	return &kmsg.DescribeGroupsRequest{Groups: []string{m.group}}
}

func leaveRequest(members ...*classicMember) *kmsg.LeaveGroupRequest {
	request := &kmsg.LeaveGroupRequest{Group: members[0].group, MemberID: members[0].id}
	for _, m := range members {
		request.Members = append(request.Members, kmsg.LeaveGroupRequestMember{MemberID: m.id, InstanceID: m.instance, Reason: new("a story says so")})
	}
	return request
}

// beginJoin first gets a member id if it must. The function that it returns reads the reply.
func (m *classicMember) beginJoin() (finish func()) {
	if m.id == "" && m.instance == nil && m.side.versionOf(kmsg.JoinGroup.Int16()) >= 4 {
		m.id = ask(m, m.joinRequest()).MemberID
	}
	sent := send(m, m.joinRequest())
	return func() {
		if reply := sent.reply(); reply.ErrorCode == 0 {
			m.id, m.generation = reply.MemberID, reply.Generation
		}
	}
}

func (m *classicMember) join() *classicMember {
	m.beginJoin()()
	return m
}

// found makes m the only member of a stable group.
func (m *classicMember) found() *classicMember {
	ask(m, m.join().syncRequest(m))
	return m
}

// awaitGroup waits until m's group is in a state, with so many members.
func (m *classicMember) awaitGroup(state string, members int) {
	await(m.side, m.describeRequest(), func(r *kmsg.DescribeGroupsResponse) bool {
		return r.Groups[0].State == state && len(r.Groups[0].Members) == members
	})
}

// admit brings a second member into m's next generation, in which neither has synced.
func (m *classicMember) admit(newcomer *classicMember) *classicMember {
	finish := newcomer.beginJoin()
	m.awaitGroup("PreparingRebalance", 2)
	m.join()
	finish()
	return newcomer
}

// stableWith is admit, and then both sync.
func (m *classicMember) stableWith(newcomer *classicMember) *classicMember {
	m.admit(newcomer)
	ask(m, m.syncRequest(m, newcomer))
	ask(newcomer, newcomer.syncRequest())
	return newcomer
}

// throughStates takes a new group through a rebalance and until it is empty,
// and calls probe in each state.
func (m *classicMember) throughStates(probe func()) {
	probe() // There is no group.
	m.join().awaitGroup("CompletingRebalance", 1)
	probe()
	ask(m, m.syncRequest(m))
	probe() // Stable
	other := *m
	other.conn, other.id, other.instance = m.side.dial(1), "", nil
	finish := other.beginJoin()
	m.awaitGroup("PreparingRebalance", 2)
	probe()
	m.join()
	finish()
	ask(m.side, leaveRequest(&other))
	ask(m.side, leaveRequest(m))
	m.awaitGroup("Empty", 0)
	probe()
}
