package wire

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type (
	consumerBeat    = kmsg.ConsumerGroupHeartbeatRequest
	ownedPartitions = kmsg.ConsumerGroupHeartbeatRequestTopic
)

// consumer is a member under KIP-848. Its generation is its epoch.
type consumer struct {
	*member
	owned []ownedPartitions // as last told, and reported in the next heartbeat
}

func firstBeat(version int16, group, id string, topics ...string) *consumerBeat {
	return &consumerBeat{
		Version: version, Group: group, MemberID: id, RebalanceTimeoutMillis: 30_000, SubscribedTopicNames: topics, Topics: []ownedPartitions{},
	}
}

func (c *client) joinConsumer(request *consumerBeat) *consumer {
	c.t.Helper()
	m := &consumer{member: c.newMember(request.Group), owned: []ownedPartitions{}}
	m.instance = request.InstanceID
	wantCode(c.t, m.exchange(request).ErrorCode, nil, "joining", request.Group)
	return m
}

func (c *client) newConsumer(group, id string, t topic) *consumer {
	c.t.Helper()
	return c.joinConsumer(firstBeat(1, group, id, t.name))
}

func (m *consumer) exchange(request *consumerBeat) *kmsg.ConsumerGroupHeartbeatResponse {
	m.t.Helper()
	reply := ask[*kmsg.ConsumerGroupHeartbeatResponse](m.client, request)
	if reply.ErrorCode == 0 {
		m.id, m.generation = *reply.MemberID, reply.MemberEpoch
	}
	if reply.Assignment != nil {
		m.owned = []ownedPartitions{}
		for _, t := range reply.Assignment.Topics {
			m.owned = append(m.owned, ownedPartitions{TopicID: t.TopicID, Partitions: slices.Sorted(slices.Values(t.Partitions))})
		}
	}
	return reply
}

func (m *consumer) beatAt(epoch int32) *kmsg.ConsumerGroupHeartbeatResponse {
	m.t.Helper()
	return m.exchange(&consumerBeat{
		Version: 1, Group: m.group, MemberID: m.id, InstanceID: m.instance, MemberEpoch: epoch, RebalanceTimeoutMillis: -1, Topics: m.owned,
	})
}

func (m *consumer) load() (sum int) {
	for _, t := range m.owned {
		sum += len(t.Partitions)
	}
	return sum
}

func (m *consumer) awaitOwning(partitions int) {
	m.t.Helper()
	m.until(fmt.Sprint(m.id, " to own ", partitions), func() bool { return m.beatAt(m.generation).ErrorCode == 0 && m.load() == partitions })
}

func (c *client) describeConsumerGroups(version int16, groups ...string) []kmsg.ConsumerGroupDescribeResponseGroup {
	c.t.Helper()
	request := &kmsg.ConsumerGroupDescribeRequest{Version: version, Groups: groups, IncludeAuthorizedOperations: true}
	return ask[*kmsg.ConsumerGroupDescribeResponse](c, request).Groups
}

func TestAConsumerJoinsIsDescribedAndLeavesInEveryVersion(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("consumed", 2)
		for _, v := range c.versions(kmsg.ConsumerGroupHeartbeat, 0) {
			m := c.joinConsumer(firstBeat(v, fmt.Sprint("consumer-", v), since(v, 1, "chosen", ""), source.name))
			want(t, m.id != "" && (m.id == "chosen") == (v >= 1), true, v, m.id)
			m.awaitOwning(2)
			want(t, *m.beatAt(m.generation), kmsg.ConsumerGroupHeartbeatResponse{
				Version: 1, MemberID: &m.id, MemberEpoch: m.generation, HeartbeatIntervalMillis: 5000,
			}, v, "with no news")

			both := kmsg.Assignment{TopicPartitions: []kmsg.AssignmentTopicPartition{{TopicID: source.id, Topic: source.name, Partitions: []int32{0, 1}}}}
			for _, v := range c.versions(kmsg.ConsumerGroupDescribe, 0) {
				got := c.describeConsumerGroups(v, m.group)[0]
				got.Members[0].SubscribedTopicRegex = nil // Null and empty mean the same.
				want(t, got, kmsg.ConsumerGroupDescribeResponseGroup{
					Group: m.group, State: "Stable", Epoch: m.generation, AssignmentEpoch: m.generation, AssignorName: "uniform",
					AuthorizedOperations: allGroupOperations,
					Members: []kmsg.ConsumerGroupDescribeResponseGroupMember{{
						MemberID: m.id, MemberEpoch: m.generation, ClientID: "wire", ClientHost: got.Members[0].ClientHost,
						SubscribedTopics: []string{source.name}, Assignment: both, TargetAssignment: both, MemberType: since[int8](v, 1, 1, -1),
					}},
				}, v)
			}
			want(t, m.beatAt(-1).MemberEpoch, -1, v)
			want(t, c.describeConsumerGroups(1, m.group)[0].State, "Empty", v)
		}
	})
}

func TestEachDescribeAPIDisownsTheOtherKindOfGroup(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		classic, modern := c.stableMember("kind-classic"), c.newConsumer("kind-consumer", "m", absent)
		for _, v := range c.versions(kmsg.ConsumerGroupDescribe, 0) {
			codes := map[string]int16{}
			for _, g := range c.describeConsumerGroups(v, classic.group, "kind-none", modern.group) {
				codes[g.Group] = g.ErrorCode
				want(t, g.ErrorMessage != nil, g.ErrorCode != 0, v, g.Group, "a message")
			}
			want(t, codes, map[string]int16{classic.group: kerr.GroupIDNotFound.Code, "kind-none": kerr.GroupIDNotFound.Code, modern.group: 0}, v)
		}
		wantCode(t, c.describeGroup(6, modern.group).ErrorCode, kerr.GroupIDNotFound)
	})
}

func TestAPartitionMovesOnlyAfterItsOwnerHasLetGo(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("handed-over", 2)
		first := c.newConsumer("hand-over", "first", source)
		first.awaitOwning(2)
		before := first.generation
		second := c.newConsumer(first.group, "second", source)
		first.awaitOwning(1)
		want(t, first.generation, before, "the epoch while revoking")
		second.beatAt(second.generation)
		want(t, second.load(), 0, "before the release")

		first.awaitOwning(1)
		second.awaitOwning(1)
		want(t, first.owned[0].Partitions[0]+second.owned[0].Partitions[0], 1, "partitions 0 and 1")
		want(t, first.generation > before, true)
	})
}

func TestAPatternFollowsTheTopicsThatMatchItWhole(t *testing.T) {
	alone(t, func(_ *testing.T, c *client) {
		c.create("match-1", 1)
		c.create("no-match-1", 4)
		request := firstBeat(1, "pattern", "m")
		request.SubscribedTopicRegex = new(`match-\d`)
		m := c.joinConsumer(request)
		m.awaitOwning(1)
		c.create("match-2", 2)
		m.awaitOwning(3)
	})
}

func TestABadConsumerHeartbeatIsExplainedAndChangesNothing(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("bad-beats", 1)
		request := firstBeat(1, "bad-beats", "m", source.name)
		request.InstanceID = new("instance")
		m := c.joinConsumer(request)
		m.awaitOwning(1)
		before := c.describeConsumerGroups(1, m.group)
		for _, test := range []struct {
			what   string
			change func(*consumerBeat)
			err    *kerr.Error
		}{
			{"no group", func(r *consumerBeat) { r.Group = "" }, kerr.InvalidRequest},
			{"no member id", func(r *consumerBeat) { r.MemberID = "" }, kerr.InvalidRequest},
			{"an empty instance id", func(r *consumerBeat) { r.InstanceID = new("") }, kerr.InvalidRequest},
			{"no rebalance timeout", func(r *consumerBeat) { r.RebalanceTimeoutMillis = -1 }, kerr.InvalidRequest},
			{"no subscription", func(r *consumerBeat) { r.SubscribedTopicNames = nil }, kerr.InvalidRequest},
			{"owning at the start", func(r *consumerBeat) { r.Topics = m.owned }, kerr.InvalidRequest},
			{"epoch -3", func(r *consumerBeat) { r.MemberEpoch = -3 }, kerr.InvalidRequest},
			{"a pause with no instance id", func(r *consumerBeat) { r.MemberEpoch = -2 }, kerr.InvalidRequest},
			{"an unknown assignor", func(r *consumerBeat) { r.ServerAssignor = new("best") }, kerr.UnsupportedAssignor},
			{"a bad pattern", func(r *consumerBeat) { r.SubscribedTopicRegex = new("(") }, kerr.InvalidRegularExpression},
			{"an unknown member", func(r *consumerBeat) { r.MemberEpoch = m.generation }, kerr.UnknownMemberID},
			{"an unknown group", func(r *consumerBeat) { r.Group, r.MemberEpoch = "no-beats", 1 }, kerr.GroupIDNotFound},
			{"a future epoch", func(r *consumerBeat) { r.MemberID, r.MemberEpoch = m.id, m.generation+1 }, kerr.FencedMemberEpoch},
			{"an instance in use", func(r *consumerBeat) { r.InstanceID = m.instance }, kerr.UnreleasedInstanceID},
			{"another's instance", func(r *consumerBeat) { r.InstanceID, r.MemberEpoch = m.instance, m.generation }, kerr.FencedInstanceID},
		} {
			request := firstBeat(1, m.group, "other", source.name)
			test.change(request)
			reply := ask[*kmsg.ConsumerGroupHeartbeatResponse](c, request)
			wantCode(t, reply.ErrorCode, test.err, test.what)
			want(t, reply.ErrorMessage != nil, true, test.what, "a message")
			want(t, c.describeConsumerGroups(1, m.group), before, test.what)
		}
	})
}

func TestAStaticConsumerThatPausesKeepsItsPartitions(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		request := firstBeat(1, "paused", "old", c.create("paused", 2).name)
		request.InstanceID = new("instance")
		old := c.joinConsumer(request)
		old.awaitOwning(2)
		epoch := old.generation
		want(t, old.beatAt(-2).MemberEpoch, -2)
		request.MemberID = "new"
		returned := c.joinConsumer(request)
		want(t, returned.owned, old.owned)
		want(t, returned.generation, epoch)
		wantCode(t, old.beatAt(epoch).ErrorCode, kerr.FencedInstanceID)
	})
}

func TestAConsumersOffsetsAreGuardedByItsEpoch(t *testing.T) {
	alone(t, func(t *testing.T, c *client) {
		source := c.create("epoch-guarded", 1)
		m := c.newConsumer("epoch-guarded", "m", source)
		m.awaitOwning(1)
		wantCode(t, m.commit(9, source, 5), nil)
		wantCode(t, m.commit(8, source, 99), kerr.UnsupportedVersion)
		request := &kmsg.OffsetFetchRequest{Version: 9}
		for caller, err := range map[*member]*kerr.Error{
			m.as(func(m *member) { m.generation-- }):  kerr.StaleMemberEpoch,
			m.as(func(m *member) { m.generation++ }):  kerr.StaleMemberEpoch,
			m.as(func(m *member) { m.id = "nobody" }): kerr.UnknownMemberID,
		} {
			wantCode(t, caller.commit(9, source, 99), err, *caller)
			request.Groups = []kmsg.OffsetFetchRequestGroup{{Group: m.group, MemberID: &caller.id, MemberEpoch: caller.generation}, {Group: "bystander", MemberEpoch: -1}}
			groups := ask[*kmsg.OffsetFetchResponse](c, request).Groups
			wantCode(t, groups[0].ErrorCode, err, *caller)
			wantCode(t, groups[1].ErrorCode, nil, "another group of the batch")
		}
		want(t, c.committed(m.group, source, 0), 5)
	})
}
