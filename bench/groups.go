package main

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"
)

const (
	groupMembers    = 500
	groupPartitions = 5000

	// beatPause stands in for the heartbeat interval, which would be most of the figure.
	beatPause = 100 * time.Millisecond
)

// member is one of a group's clients, with a connection of its own.
type member struct {
	link
	id    string
	epoch int32 // or generation
	owned []int32
}

// group drives its members in lockstep.
type group struct {
	address    string
	topicID    [16]byte
	partitions int
	members    []*member
}

// onLargeGroup makes a row of one trial on a group that nobody has joined yet.
func onLargeGroup(trial func(context.Context, *group) (float64, error)) func(context.Context, lab) (float64, error) {
	return func(ctx context.Context, l lab) (float64, error) {
		return l.withCoordinator(ctx, 1, groupPartitions, func(ctx context.Context, s *site) (float64, error) {
			g := &group{address: s.coordinator.ClientAddress, topicID: s.topicID, partitions: groupPartitions}
			defer g.close()
			g.add(groupMembers)
			return trial(ctx, g)
		})
	}
}

func (g *group) add(members int) {
	for range members {
		g.members = append(g.members, &member{link: dial(g.address)})
	}
}

func (g *group) close() {
	for _, m := range g.members {
		m.Close()
	}
}

// settle has all members take a step at once, until they share the topic evenly.
func (g *group) settle(ctx context.Context, step func(context.Context, int, *member) error) (seconds float64, err error) {
	for began := time.Now(); ; time.Sleep(beatPause) {
		steps, ctx := errgroup.WithContext(ctx)
		for i, m := range g.members {
			steps.Go(func() error { return step(ctx, i, m) })
		}
		if err := steps.Wait(); err != nil {
			return 0, err
		}
		if g.isSettled() {
			return time.Since(began).Seconds(), nil
		}
	}
}

func (g *group) isSettled() bool {
	least := g.partitions / len(g.members)
	var all []int32
	for _, m := range g.members {
		if m.epoch != g.members[0].epoch || len(m.owned) < least || len(m.owned) > least+1 {
			return false
		}
		all = append(all, m.owned...)
	}
	slices.Sort(all)
	return len(all) == g.partitions && len(slices.Compact(all)) == g.partitions
}

func settleClassic(ctx context.Context, g *group) (float64, error) {
	return g.settle(ctx, g.joinAndSync)
}

func settleConsumers(ctx context.Context, g *group) (float64, error) {
	return g.settle(ctx, g.heartbeat)
}

// movedForNewcomer counts every partition that a member is told to give up.
func movedForNewcomer(ctx context.Context, g *group) (float64, error) {
	if _, err := settleConsumers(ctx, g); err != nil {
		return 0, err
	}
	g.add(1)
	var moved atomic.Int32
	_, err := g.settle(ctx, func(ctx context.Context, i int, m *member) error {
		before := m.owned
		err := g.heartbeat(ctx, i, m)
		for _, p := range before {
			if !slices.Contains(m.owned, p) {
				moved.Add(1)
			}
		}
		return err
	})
	return float64(moved.Load()), err
}

func (g *group) heartbeat(ctx context.Context, i int, m *member) error {
	request := &kmsg.ConsumerGroupHeartbeatRequest{
		Version: 1, Group: "bench", MemberID: fmt.Sprint("member-", i), MemberEpoch: m.epoch,
		RebalanceTimeoutMillis: 60_000, SubscribedTopicNames: []string{topic}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
	if len(m.owned) > 0 {
		request.Topics = append(request.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: g.topicID, Partitions: m.owned})
	}
	reply, err := call[*kmsg.ConsumerGroupHeartbeatResponse](ctx, m.link, request)
	if err != nil {
		return err
	}
	if m.epoch = reply.MemberEpoch; reply.Assignment != nil {
		m.owned = nil
		for _, t := range reply.Assignment.Topics {
			m.owned = append(m.owned, t.Partitions...)
		}
	}
	return kerr.ErrorForCode(reply.ErrorCode)
}

func (g *group) joinAndSync(ctx context.Context, _ int, m *member) error {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{topic}}
	joined, err := call[*kmsg.JoinGroupResponse](ctx, m.link, &kmsg.JoinGroupRequest{
		Version: 9, Group: "bench", MemberID: m.id, SessionTimeoutMillis: 45_000, RebalanceTimeoutMillis: 60_000,
		ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "roundrobin", Metadata: subscription.AppendTo(nil)}},
	})
	if err != nil {
		return err
	}
	if m.id, m.epoch, m.owned = joined.MemberID, joined.Generation, nil; joined.ErrorCode != 0 {
		return unless(joined.ErrorCode, kerr.MemberIDRequired)
	}
	synced, err := call[*kmsg.SyncGroupResponse](ctx, m.link, &kmsg.SyncGroupRequest{
		Version: 5, Group: "bench", MemberID: m.id, Generation: m.epoch,
		ProtocolType: joined.ProtocolType, Protocol: joined.Protocol, GroupAssignment: g.roundRobin(joined.Members),
	})
	if err != nil {
		return err
	}
	if synced.ErrorCode != 0 {
		return unless(synced.ErrorCode, kerr.RebalanceInProgress)
	}
	var assignment kmsg.ConsumerMemberAssignment
	err = assignment.ReadFrom(synced.MemberAssignment)
	for _, t := range assignment.Topics {
		m.owned = append(m.owned, t.Partitions...)
	}
	return err
}

func (g *group) roundRobin(members []kmsg.JoinGroupResponseMember) (all []kmsg.SyncGroupRequestGroupAssignment) {
	for i, m := range members {
		share := kmsg.ConsumerMemberAssignmentTopic{Topic: topic}
		for p := i; p < g.partitions; p += len(members) {
			share.Partitions = append(share.Partitions, int32(p))
		}
		assignment := kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{share}}
		all = append(all, kmsg.SyncGroupRequestGroupAssignment{MemberID: m.MemberID, MemberAssignment: assignment.AppendTo(nil)})
	}
	return all
}

// unless returns a code's error, or nil for the one that only asks for another step.
func unless(code int16, expected *kerr.Error) error {
	if code == expected.Code {
		return nil
	}
	return kerr.ErrorForCode(code)
}
