package group

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"highwater/internal/allowance"
	"highwater/internal/coordinator/coordinatortest"
)

func limitedWorld(t *testing.T, groups, bytes int64) *world {
	return newWorld(t, func(s *Settings) {
		s.Groups = &allowance.Pool{Setting: "the.groups", Max: groups, CrowdedAt: groups / 2}
		s.Bytes = &allowance.Pool{Setting: "the.bytes", Max: bytes, CrowdedAt: bytes / 8}
	})
}

func (w *world) commitTo(ctx context.Context, group string, partitions ...int32) int16 {
	req := w.commitRequest(9, "", -1, "t", partitions...)
	req.Group, req.Topics[0].Partitions[0].Metadata = group, nil
	return w.OffsetCommit(ctx, caller, req).Topics[0].Partitions[0].ErrorCode
}

// askToJoin gets a member id at most.
func (w *world) askToJoin(ctx context.Context, group string) int16 {
	req := w.classic().joinRequest()
	req.Group = group
	return w.JoinGroup(ctx, caller, req).ErrorCode
}

func (w *world) joinAsConsumer(group, member string, topics ...string) *heartbeatReply {
	req := w.consumer(member).request()
	req.Group, req.SubscribedTopicNames = group, topics
	return w.ConsumerGroupHeartbeat(ctx, caller, req)
}

func TestAtTheLimitOfGroupsOnlyNewOnesAreRefused(t *testing.T) {
	w := limitedWorld(t, 2, 1<<30)
	w.expect(w.commitTo(ctx, "a", 0), nil)
	member := w.consumer("m").beat()
	for range 2 {
		w.expect(w.commitTo(ctx, "c", 0), kerr.InvalidCommitOffsetSize)
		w.expect(w.askToJoin(ctx, "c"), kerr.GroupMaxSizeReached)
		if reply := w.joinAsConsumer("c", "m", "t"); !strings.Contains(orZero(reply.ErrorMessage), "the.groups is 2") {
			t.Errorf("the refusal does not name the limit: %+v", reply)
		}
		w.expect(w.commitTo(ctx, "a", 0, 1), nil)
		member.beat()
		w.consumer("another").beat()
		w.failOver(0)
	}
	w.expect(w.DeleteGroups(ctx, caller, &kmsg.DeleteGroupsRequest{Groups: []string{"a"}}).Groups[0].ErrorCode, nil)
	w.expect(w.commitTo(ctx, "c", 0), nil)
	w.shard.Unloaded()
	equal(t, []int64{w.settings.Groups.Used(), w.settings.Bytes.Used()}, []int64{0, 0})
}

func TestWithNoMemoryLeftGroupsGoOnAsTheyAre(t *testing.T) {
	w := limitedWorld(t, 100, 1<<20)
	member := w.classic()
	w.form(member)
	w.expect(w.commit(member.id, member.generation, "t", 0), nil)
	w.settings.Bytes.Add(1 << 20) // Other shards have it all.

	w.expect(member.heartbeat(), nil)
	member.owned = nil // So that it asks for just what it did before.
	w.expect(w.JoinGroup(ctx, caller, member.joinRequest()).ErrorCode, nil)
	member.generation++
	sync := &kmsg.SyncGroupRequest{Group: testGroup, MemberID: member.id, Generation: member.generation}
	sync.GroupAssignment = []kmsg.SyncGroupRequestGroupAssignment{{MemberID: member.id, MemberAssignment: make([]byte, 1000)}}
	w.expect(w.SyncGroup(ctx, caller, sync).ErrorCode, kerr.GroupMaxSizeReached)
	sync.GroupAssignment[0].MemberAssignment = []byte("no larger")
	w.expect(w.SyncGroup(ctx, caller, sync).ErrorCode, nil)

	w.expect(w.commit(member.id, member.generation, "t", 0), nil)
	w.expect(w.txnCommit(w.txnRequest(3, 1, 9, 0)), nil)
	w.expect(w.commit(member.id, member.generation, "t", 1), kerr.InvalidCommitOffsetSize)
	w.expect(w.txnCommit(w.txnRequest(3, 1, 9, 1)), kerr.InvalidCommitOffsetSize)
	w.expect(w.askToJoin(ctx, testGroup), kerr.GroupMaxSizeReached)
	equal(t, w.stored(), []string{"t-0"})
}

func TestOneGroupCannotTakeAllTheMemory(t *testing.T) {
	w := limitedWorld(t, 100, 100_000)
	pending := 0
	for pending < 1000 && w.askToJoin(ctx, "greedy") == kerr.MemberIDRequired.Code {
		pending++
	}
	if used := w.settings.Bytes.Used(); used < 20_000 || used > 25_000 {
		t.Fatalf("%d pending members take %d bytes", pending, used)
	}
	w.expect(w.joinAsConsumer("wordy", "m", strings.Repeat("t", 30_000)).ErrorCode, kerr.GroupMaxSizeReached)
	w.expect(w.joinAsConsumer("modest", "m", "t").ErrorCode, nil)

	w.rig.Advance(sessionTimeout + sweepInterval)
	w.expect(w.askToJoin(ctx, "greedy"), kerr.MemberIDRequired)
}

func TestAConnectionThatChurnsGroupsIsRefusedWhileOthersAreServed(t *testing.T) {
	w := limitedWorld(t, 100, 1<<20)
	churner, made := allowance.WithTab(ctx), 0
	for i := range 200 {
		if w.askToJoin(churner, fmt.Sprint(i)) == kerr.MemberIDRequired.Code {
			made++
		}
	}
	if made < 50 || made > 55 {
		t.Fatalf("it made %d groups", made)
	}
	w.expect(w.commitTo(allowance.WithTab(ctx), testGroup, 0), nil)

	w.rig.Advance(sessionTimeout + 2*sweepInterval)
	if left := w.listed(nil, nil); len(left) != 1 {
		t.Errorf("all but the group with an offset should have gone: %q", left)
	}
}

func TestAPatternThatCompilesToAHugeProgramIsRefused(t *testing.T) {
	c := newWorld(t).consumer("m")
	c.pattern = strings.Repeat("a{1000}", 1000)
	c.w.expect(c.send(c.request()).ErrorCode, kerr.InvalidRegularExpression)
	c.pattern = strings.Repeat("a-topic-name|", 2000) + "[a-z]{1,249}"
	c.beat()
}

func TestWeightsAreNearWhatTheHeapHolds(t *testing.T) {
	for name, add := range map[string]func(w *world, id string){
		"a group with an offset": func(w *world, id string) { w.expect(w.commitTo(ctx, id, 0), nil) },
		"a consumer group":       func(w *world, id string) { w.expect(w.joinAsConsumer(id, "m", "t").ErrorCode, nil) },
		"a member":               func(w *world, id string) { w.expect(w.joinAsConsumer(id[:1], id, "none").ErrorCode, nil) },
	} {
		w := limitedWorld(t, 1<<30, 1<<40)
		w.shard.settings.ConsumerAssignmentInterval, w.shard.settings.ConsumerMaxAssignmentInterval = time.Second, time.Second
		for i := range 1000 {
			add(w, fmt.Sprint(i))
		}
		before := heapBytes()
		loaded := newShard(w.settings, zap.NewNop())
		rig := coordinatortest.New(newShard(w.settings, zap.NewNop()))
		rig.LoadLog(loaded, w.rig.Log())
		held, weighed := heapBytes()-before, loaded.scales.bytes.Held()
		t.Logf("%s: %d bytes held, %d weighed", name, held/1000, weighed/1000)
		if weighed < held*2/3 || weighed > 2*held {
			t.Errorf("%s: the weights are out of date", name)
		}
		runtime.KeepAlive([]any{w, rig})
	}
}

func heapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// checkWeights requires the running count of each group's offsets to be what a
// load would find.
func (w *world) checkWeights() {
	w.t.Helper()
	recount := *w.shard
	recount.scales = newScales(Settings{})
	recount.weighOffsets()
	for id, running := range w.shard.scales.byGroup {
		equal(w.t, running.offsets, recount.scales.byGroup[id].offsets)
	}
}
