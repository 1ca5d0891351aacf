//go:build conformance

package conformance

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// classicGroup keeps a story's members in step, so that nothing in a rebalance is left to a race.
type classicGroup struct {
	side    *side
	name    string
	members []*classicMember          // The first leads.
	waiting map[*classicMember]func() // reads a join's reply
}

func newClassicGroup(s *side, name string) *classicGroup {
	return &classicGroup{side: s, name: name, waiting: map[*classicMember]func(){}}
}

func (g *classicGroup) state() string {
	return ask(g.side, g.side.describeGroupsRequest(g.name)).Groups[0].State
}

func (g *classicGroup) add(m *classicMember) {
	if g.members = append(g.members, m); len(g.members) == 1 {
		m.join().awaitGroup("CompletingRebalance", 1)
		return
	}
	g.waiting[m] = m.beginJoin()
	m.awaitGroup("PreparingRebalance", len(g.members))
}

// completeJoin has all members join the next generation, if one is being prepared.
func (g *classicGroup) completeJoin() {
	if g.state() != "PreparingRebalance" {
		return
	}
	for _, m := range g.members {
		if g.waiting[m] == nil {
			g.waiting[m] = m.beginJoin()
		}
	}
	for _, m := range g.members {
		g.waiting[m]()
	}
	clear(g.waiting)
}

func (g *classicGroup) assign() {
	if len(g.members) > 0 {
		ask(g.side, g.members[0].syncRequest(g.members...))
	}
}

// removeLast keeps the leader while there are others, since Kafka's choice of the next is arbitrary.
func (g *classicGroup) removeLast() {
	if g.completeJoin(); len(g.members) > 0 {
		last := len(g.members) - 1
		ask(g.side, leaveRequest(g.members[last]))
		g.members = g.members[:last]
	}
}

// offsetSteps are what anyone may do to the offsets of the group "g".
func offsetSteps(s *side, random *rand.Rand, topics []topic, anyone func() membership) []step {
	somewhere := func() position { return at(pick(random, topics...), random.Int32N(3), random.Int64N(100)) }
	return []step{
		{4, func() {
			askAt(s, s.anyVersion(random, kmsg.OffsetCommit, pick[int16](random, 1, 9)), commitRequest(anyone(), somewhere(), somewhere()))
		}},
		{1, func() {
			askAt(s, s.anyVersion(random, kmsg.OffsetFetch, 1), stableOffsetsRequest(s.outsider("g"), somewhere()))
		}},
		{1, func() { askAt(s, s.anyVersion(random, kmsg.OffsetFetch, 2), stableOffsetsRequest(s.outsider("g"))) }},
		{1, func() { ask(s, offsetDeleteRequest(s.name("g"), somewhere())) }},
		{1, func() { ask(s, s.deleteGroupsRequest("g")) }},
		{1, func() { ask(s, &kmsg.ListGroupsRequest{}) }},
	}
}

func TestRandomClassicGroups(t *testing.T) {
	api(t, kmsg.DescribeGroups).sequences(150, func(s *side, random *rand.Rand) []step {
		topics, g := []topic{s.groupTopic("orders", 3), s.groupTopic("bills", 2)}, newClassicGroup(s, "g")
		claimant := func() *classicMember {
			m := pick(random, append(slices.Clip(g.members), s.classicMember("g").called("stranger"))...)
			return m.in(m.generation - pick[int32](random, 0, 0, 0, 1))
		}
		anyone := func() membership { return pick(random, claimant().membership, claimant().membership, s.outsider("g")) }
		return append(offsetSteps(s, random, topics, anyone),
			step{3, func() {
				m := s.classicMember("g", topics[0])
				if s.use(kmsg.JoinGroup, s.anyVersion(random, kmsg.JoinGroup, 5)); random.IntN(2) == 0 {
					m = m.static(fmt.Sprint("instance ", len(g.members)))
				}
				if len(g.members) < maxGroupSize {
					g.add(m)
				}
			}},
			step{3, g.completeJoin},
			step{3, g.assign},
			step{2, g.removeLast},
			step{2, func() { askAt(s, s.anyVersion(random, kmsg.Heartbeat, 0), claimant().heartbeatRequest()) }},
			step{2, func() {
				if g.state() != "CompletingRebalance" { // where a follower would wait
					askAt(s, s.anyVersion(random, kmsg.SyncGroup, 0), claimant().syncRequest())
				}
			}},
			step{2, func() { // A static member restarts.
				m := pick(random, append(slices.Clip(g.members), nil)...)
				if m != nil && m.instance != nil && len(g.members) < maxGroupSize && g.state() == "Stable" {
					m.id = ""
					m.join()
				}
			}},
		)
	})
}

func TestRandomConsumerGroups(t *testing.T) {
	api(t, kmsg.ConsumerGroupHeartbeat).sequences(200, func(s *side, random *rand.Rand) []step {
		topics := []topic{s.groupTopic("orders", 3), s.groupTopic("bills", 2)}
		members := []*consumerMember{
			s.consumerMember("g", "a", topics...), s.consumerMember("g", "b", topics[0]), s.consumerMember("g", "c", topics...).static("i"),
		}
		someone := func() *consumerMember { return pick(random, members...) }
		anyone := func() membership {
			m := someone()
			return pick(random, m.membership, m.membership, m.in(m.generation-1).membership, s.outsider("g"))
		}
		// beat has a member that is out of the group join it.
		beat := func(request func(*consumerMember) *consumerHeartbeat) func() {
			return func() {
				if m := someone(); m.generation > 0 {
					m.beat(request(m))
				} else {
					m.join()
				}
			}
		}
		return append(offsetSteps(s, random, topics, anyone),
			step{10, beat((*consumerMember).ackRequest)},
			step{3, beat((*consumerMember).bareRequest)},
			step{3, beat(func(m *consumerMember) *consumerHeartbeat {
				m.topics = m.of(pick(random, topics, topics[:1], topics[1:], nil)...).topics
				return m.fullRequest()
			})},
			step{2, func() {
				m := someone()
				if m.instance != nil && random.IntN(2) == 0 {
					m.pause()
					*m = *s.consumerMember("g", m.id+"'", topics...).static(*m.instance)
					m.join()
					return
				}
				m.leave()
				*m = *m.of(topics...).in(joiningEpoch)
			}},
			step{3, members[0].describeGroup},
		)
	})
}
