package group

import (
	"fmt"
	"maps"
	"testing"
	"testing/cryptotest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/test/property"
)

var topicNames = []string{"t", "u", "v"}

// slowConsumer obeys its assignment only some time after it has heard it.
type slowConsumer struct {
	*consumer
	told  partitionSet
	dirty bool // It has news, or may have lost a reply.
}

func (c *slowConsumer) step(lose bool) {
	req := c.briefRequest()
	if c.dirty || c.epoch == joinEpoch {
		req = c.request()
	}
	reply := c.send(req)
	c.dirty = lose || reply.ErrorCode != 0
	switch {
	case lose || reply.ErrorCode == kerr.CoordinatorNotAvailable.Code:
	case reply.ErrorCode != 0:
		c.epoch, c.owned, c.told = joinEpoch, nil, nil
	default:
		c.epoch = reply.MemberEpoch
		if reply.Assignment != nil {
			// It starts on new partitions at once, and is slow to stop.
			c.told = assignmentOf(reply)
			owned := maps.Clone(c.told)
			maps.Copy(owned, c.owned)
			c.owned = owned
		}
	}
}

func (c *slowConsumer) obey() {
	c.dirty = c.dirty || !c.owned.same(c.told)
	c.owned = c.told
}

// step takes a cooperative member of a consumer group through one request.
func (c *classic) step(lose bool) {
	if len(c.joining) > 0 {
		reply := <-c.joining
		switch {
		case lose:
		case reply.ErrorCode == kerr.MemberIDRequired.Code:
			c.id = reply.MemberID
		case reply.ErrorCode == 0:
			c.id, c.generation = reply.MemberID, reply.Generation
			if synced := <-c.sync().syncing; synced.ErrorCode == 0 {
				c.take(synced.MemberAssignment)
				return
			}
		}
		c.sendJoin()
		return
	}
	if code := c.heartbeat(); code != 0 {
		if code != kerr.RebalanceInProgress.Code {
			c.owned = nil
		}
		c.sendJoin()
	}
}

// swarm is a consumer group's clients, each with its own belief of what it owns.
type swarm struct {
	*world
	consumers []*slowConsumer
	classics  []*classic
	started   int
}

func (s *swarm) start(i int) {
	s.started++
	s.consumers[i] = &slowConsumer{consumer: s.consumer(fmt.Sprint("m", s.started))}
	if i%2 == 1 {
		s.consumers[i].instance = new(fmt.Sprint("instance", i))
	}
}

// owners fails if two members believe that they own one partition. Only removal
// from the group, by a timeout, ends a belief without the member's consent.
func (s *swarm) owners() map[kafka.PartitionID]string {
	owners := map[kafka.PartitionID]string{}
	g := s.shard.consumer[testGroup]
	claim := func(id string, owned *partitionSet) {
		if g == nil || g.members[id] == nil {
			*owned = nil
		}
		for p := range *owned {
			if s.image.TopicByID(p.Topic) == nil {
				continue
			}
			if other, taken := owners[p]; taken {
				s.t.Fatalf("%s and %s both own %v", id, other, p)
			}
			owners[p] = id
		}
	}
	for _, c := range s.consumers {
		if claim(c.id, &c.owned); c.owned == nil {
			c.told = nil
		}
	}
	for _, c := range s.classics {
		claim(c.id, &c.owned)
	}
	for p, n := range orZero(g).owners {
		if n != 1 {
			s.t.Fatalf("the coordinator has %d owners of %v", n, p)
		}
	}
	return owners
}

func (s *swarm) disturb(t *rapid.T) {
	draw := func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") }
	i, j, topic := draw(len(s.consumers)), draw(len(s.classics)), topicNames[draw(len(topicNames))]
	c := s.consumers[i]
	switch rapid.SampledFrom([]string{
		"beat", "obey", "classic", "beat", "classic", "beat", "subscribe", "leave", "classic leaves", "wait", "topic", "fail over", "disk",
	}).Draw(t, "action") {
	case "beat":
		c.step(draw(5) == 4)
	case "obey":
		c.obey()
	case "classic":
		// A classic member would otherwise turn an empty group into a classic one.
		if g := s.shard.consumer[testGroup]; g != nil && !g.empty() {
			s.classics[j].step(draw(5) == 4)
		}
	case "subscribe":
		c.topics, c.pattern, c.dirty = topicNames[draw(4):], []string{"", "[tu]"}[draw(2)], true
	case "leave":
		c.leave(leaveEpoch - int32(draw(2)))
		s.start(i)
	case "classic leaves":
		s.classics[j].leave()
		s.classics[j] = s.classic()
	case "wait":
		s.rig.Advance(time.Duration(draw(30)) * time.Second)
	case "topic":
		switch {
		case s.image.Topic(topic) == nil:
			s.createTopic(topic, 1+draw(5))
		case draw(2) == 0:
			s.growTopic(topic, 1)
		default:
			s.deleteTopic(topic)
		}
	case "fail over":
		s.checkReplay()
		s.failOver(draw(len(s.rig.Records()) + 1))
	case "disk":
		s.rig.FailWrites(kerr.CoordinatorNotAvailable)
		c.step(false)
		s.rig.Advance(time.Second)
		s.rig.FailWrites(nil)
	}
}

func TestNoPartitionEverHasTwoOwners(test *testing.T) {
	property.Check(test, func(t *rapid.T) {
		cryptotest.SetGlobalRandom(test, 1) // Member ids steer the assignors.
		s := &swarm{consumers: make([]*slowConsumer, 4), world: newWorld(t, func(s *Settings) {
			s.MigrationPolicy = MigrateUpgrade // In a classic group, ownership is up to the leader.
			s.ConsumerAssignmentInterval = time.Duration(rapid.IntRange(0, 1).Draw(t, "interval")) * time.Second
			s.ConsumerAssignors = rapid.Permutation(s.ConsumerAssignors).Draw(t, "assignors")
		})}
		s.classics = []*classic{s.classic(), s.classic()}
		for i := range s.consumers {
			s.start(i)
		}
		if rapid.Bool().Draw(t, "starts classic") {
			s.form(s.classics...)
		}
		s.consumers[0].step(false)
		for range 200 {
			s.disturb(t)
			s.owners()
		}

		// Left in peace, the group settles, and every partition has an owner.
		for range 30 {
			for _, c := range s.consumers {
				c.step(false)
				s.owners()
				c.obey()
			}
			for _, c := range s.classics {
				for range 3 {
					c.step(false)
					s.owners()
				}
			}
			s.rig.Advance(5 * time.Second)
		}
		s.expectGroup("consumer Stable")
		g, subscribed := s.shard.consumer[testGroup], 0
		for _, size := range g.topics(s.image).sizes {
			subscribed += int(size)
		}
		equal(t, []int{len(g.members), len(s.owners())}, []int{6, subscribed})
		s.checkReplay()
	})
}
