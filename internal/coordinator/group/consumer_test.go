package group

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/metadata"
)

func TestPartitionsAreRevokedBeforeTheyAreAssigned(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a").beat()
	b := w.consumer("b").beat()
	equal(t, []int{len(a.owned), len(b.owned)}, []int{6, 0})
	before := a.epoch
	a.beat() // It is told, and has not yet said that it obeyed.
	equal(t, []int{len(a.owned), len(b.beat().owned), int(a.epoch - before)}, []int{3, 0, 0})
	w.expectGroup("consumer Reconciling")
	equal(t, []int{len(a.beat().owned), len(b.beat().owned)}, []int{3, 3})
	w.expectGroup("consumer Stable")

	written := len(w.rig.Records())
	equal(t, a.send(a.briefRequest()).Assignment, nil)
	a.beat()
	equal(t, len(w.rig.Records()), written)
	w.checkReplay()
}

func TestLostReplyIsForgivenButAStaleEpochIsFenced(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a").beat()
	w.growTopic("t", 2)
	a.send(a.request())
	w.expect(a.send(a.briefRequest()).ErrorCode, kerr.FencedMemberEpoch)
	equal(t, len(a.beat().owned), 8)
	a.epoch++
	w.expect(a.send(a.request()).ErrorCode, kerr.FencedMemberEpoch)
	a.epoch, a.owned = joinEpoch, nil
	equal(t, len(a.beat().owned), 8)
}

func TestMemberThatKeepsItsPartitionsIsRemoved(t *testing.T) {
	w := newWorld(t)
	a, b := w.consumer("a").beat(), w.consumer("b").beat()
	for range 2 {
		w.expect(a.send(a.request()).ErrorCode, nil)
		equal(t, len(b.beat().owned), 0)
		w.rig.Advance(rebalanceTimeout / 2)
	}
	w.expect(a.send(a.request()).ErrorCode, kerr.UnknownMemberID)
	equal(t, len(b.beat().owned), 6)
}

func TestStaticConsumerKeepsItsPartitionsWhileAway(t *testing.T) {
	w := newWorld(t)
	a, b, next := w.consumer("a"), w.consumer("b"), w.consumer("next")
	a.instance, next.instance = new("i"), new("i")
	settle(a, b)
	w.expect(next.send(next.request()).ErrorCode, kerr.UnreleasedInstanceID)
	was := *a
	w.expect(a.leave(staticLeaveEpoch), nil)
	equal(t, len(b.beat().owned), 3)
	equal(t, next.beat().owned.byTopic(), was.owned.byTopic())
	equal(t, next.epoch, was.epoch)
	w.expect(was.send(was.request()).ErrorCode, kerr.FencedInstanceID)
	w.checkReplay()
}

func TestPatternFollowsTopics(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a")
	a.topics, a.pattern = nil, "log|log-.*"
	for _, step := range []struct {
		change func()
		want   int
	}{
		{func() { w.createTopic("catalog", 1); w.createTopic("logs", 1) }, 0},
		{func() { w.createTopic("log-a", 2) }, 2},
		{func() { w.growTopic("log-a", 1) }, 3},
		{func() { w.failOver(0); w.createTopic("log", 4) }, 7},
		{func() { w.deleteTopic("log-a") }, 4},
		{func() { a.pattern = "" }, 0},
	} {
		step.change()
		settle(a)
		equal(t, len(a.owned), step.want)
	}
}

func TestBadHeartbeatsChangeNothing(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*heartbeatRequest)
		want   error
	}{
		"no member id":    {func(r *heartbeatRequest) { r.MemberID = " " }, kerr.InvalidRequest},
		"no timeout":      {func(r *heartbeatRequest) { r.RebalanceTimeoutMillis = -1 }, kerr.InvalidRequest},
		"null partitions": {func(r *heartbeatRequest) { r.Topics = nil }, kerr.InvalidRequest},
		"no subscription": {func(r *heartbeatRequest) { r.SubscribedTopicNames, r.SubscribedTopicRegex = nil, nil }, kerr.InvalidRequest},
		"not static":      {func(r *heartbeatRequest) { r.MemberEpoch = staticLeaveEpoch }, kerr.InvalidRequest},
		"bad pattern":     {func(r *heartbeatRequest) { r.SubscribedTopicRegex = new("a)(b") }, kerr.InvalidRegularExpression},
		"bad assignor":    {func(r *heartbeatRequest) { r.ServerAssignor = new("x") }, kerr.UnsupportedAssignor},
		"unknown group":   {func(r *heartbeatRequest) { r.Group, r.MemberEpoch = "x", 1 }, kerr.GroupIDNotFound},
		"unknown member":  {func(r *heartbeatRequest) { r.MemberEpoch = 1 }, kerr.UnknownMemberID},
		"full":            {func(*heartbeatRequest) {}, kerr.GroupMaxSizeReached},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(s *Settings) { s.ConsumerMaxSize = 1 })
			a := w.consumer("a").beat()
			written, req := len(w.rig.Records()), w.consumer("b").request()
			c.change(req)
			reply := a.send(req)
			w.expect(reply.ErrorCode, c.want)
			equal(t, []any{reply.ErrorMessage != nil, len(w.rig.Records())}, []any{true, written})
		})
	}
}

func TestGroupSettingsOverrideTheBrokers(t *testing.T) {
	w := newWorld(t)
	w.apply(metadata.Record{SetConfig: &metadata.ConfigChange{
		Resource: metadata.Resource{Kind: metadata.GroupResource, Name: testGroup},
		Values:   map[string]string{"consumer.session.timeout.ms": "50000", "consumer.heartbeat.interval.ms": "7000"},
	}})
	a := w.consumer("a")
	equal(t, a.send(a.request()).HeartbeatIntervalMillis, 7000)
	w.rig.Advance(50*time.Second - 1)
	w.expectGroup("consumer Stable")
	w.rig.Advance(1)
	w.expectGroup("consumer Empty")
}

func TestMembersChooseTheAssignor(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a").beat()
	req := a.briefRequest()
	req.ServerAssignor = new("range")
	equal(t, a.send(req).MemberEpoch, a.epoch+1)
	g := w.ConsumerGroupDescribe(ctx, caller, &kmsg.ConsumerGroupDescribeRequest{Groups: []string{testGroup}}).Groups[0]
	equal(t, []string{g.AssignorName, g.Members[0].Assignment.TopicPartitions[0].Topic}, []string{"range", "t"})
}

func TestOneMoreMemberOfFiveHundredMovesOnlyItsShare(t *testing.T) {
	w := newWorld(t, func(s *Settings) { s.ConsumerAssignmentInterval = time.Second })
	w.growTopic("t", 5000-6)
	var members []*consumer
	for i := range 500 {
		members = append(members, w.consumer(fmt.Sprint(i)).beat())
	}
	w.expectGroup("consumer Assigning")
	w.rig.Advance(time.Second)
	settle(members...)
	w.expectGroup("consumer Stable")

	w.rig.Advance(time.Second)
	var before []partitionSet
	for _, m := range members {
		before = append(before, m.owned)
	}
	late := w.consumer("late").beat()
	settle(append(members, late)...)
	lost := 0
	for i, was := range before {
		equal(t, members[i].owned.within(was), true)
		lost += len(was) - len(members[i].owned)
	}
	equal(t, []int{lost, len(late.owned)}, []int{9, 9})
}
