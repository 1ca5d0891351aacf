package group

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/coordinator/coordinatortest"
)

// commitRequest commits offset 7 in those partitions of a topic.
func (w *world) commitRequest(version int16, member string, epoch int32, topic string, partitions ...int32) *kmsg.OffsetCommitRequest {
	t := kmsg.OffsetCommitRequestTopic{Topic: topic}
	if version >= 10 {
		t = kmsg.OffsetCommitRequestTopic{TopicID: w.image.Topic(topic).ID}
	}
	for _, p := range partitions {
		t.Partitions = append(t.Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: p, Offset: 7, LeaderEpoch: 3, Metadata: new("note")})
	}
	return &kmsg.OffsetCommitRequest{
		Version: version, Group: testGroup, MemberID: member, Generation: epoch, RetentionTimeMillis: -1, Topics: []kmsg.OffsetCommitRequestTopic{t},
	}
}

func (w *world) commit(member string, epoch int32, topic string, partition int32) int16 {
	return w.OffsetCommit(ctx, caller, w.commitRequest(9, member, epoch, topic, partition)).Topics[0].Partitions[0].ErrorCode
}

// stored returns the partitions in which the group has an offset.
func (w *world) stored() (partitions []string) {
	for _, t := range w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{Version: 7, Group: testGroup}).Topics {
		for _, p := range t.Partitions {
			partitions = append(partitions, fmt.Sprint(t.Topic, "-", p.Partition))
		}
	}
	return partitions
}

func TestBadPartitionFailsAloneAtEveryVersion(t *testing.T) {
	for version := int16(1); version <= 10; version++ {
		w := newWorld(t)
		req := w.commitRequest(version, "", -1, "t", 0, 1, 99)
		req.Topics[0].Partitions[1].Metadata = new(strings.Repeat("x", 17))
		reply := w.OffsetCommit(ctx, caller, req)
		for i, want := range []error{nil, kerr.OffsetMetadataTooLarge, kerr.UnknownTopicOrPartition} {
			w.expect(reply.Topics[0].Partitions[i].ErrorCode, want)
		}
		w.failOver(0)
		fetched := w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{Version: 10, Groups: []kmsg.OffsetFetchRequestGroup{{
			Group: testGroup, Topics: []kmsg.OffsetFetchRequestGroupTopic{
				{TopicID: w.image.Topic("t").ID, Partitions: []int32{0, 1}}, {TopicID: [16]byte{9}, Partitions: []int32{0}},
			},
		}}}).Groups[0].Topics
		epoch := int32(-1)
		if version >= 6 {
			epoch = 3
		}
		equal(t, fmt.Sprint(fetched[0].Partitions[0].Offset, fetched[0].Partitions[0].LeaderEpoch, fetched[0].Partitions[1].Offset), fmt.Sprint(7, epoch, -1))
		equal(t, *fetched[0].Partitions[0].Metadata, "note")
		w.expect(fetched[1].Partitions[0].ErrorCode, kerr.UnknownTopicID)
	}
}

func TestClassicCommitsNeedTheCurrentGeneration(t *testing.T) {
	w := newWorld(t)
	w.expect(w.commit("x", 1, "t", 0), kerr.GroupIDNotFound)
	a := w.classic()
	a.join().joined(nil)
	w.expect(w.commit(a.id, a.generation, "t", 0), kerr.RebalanceInProgress)
	a.sync().synced(nil)
	w.expect(w.commit(a.id, a.generation-1, "t", 0), kerr.IllegalGeneration)
	w.expect(w.commit("", -1, "t", 0), kerr.UnknownMemberID)
	w.classic().join() // A member commits before it rejoins.
	w.expect(w.commit(a.id, a.generation, "t", 1), nil)
	equal(t, w.stored(), []string{"t-1"})
}

func TestOlderEpochCommitsOnlyWhatItHasOwnedSince(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a").beat()
	older := a.epoch
	w.growTopic("t", 1)
	a.beat()
	w.failOver(0)
	w.expect(w.commit("a", older, "t", 0), nil)
	w.expect(w.commit("a", older, "t", 6), kerr.StaleMemberEpoch)
	w.expect(w.commit("a", a.epoch+1, "t", 1), kerr.StaleMemberEpoch)
	w.expect(w.OffsetCommit(ctx, caller, w.commitRequest(8, "a", a.epoch, "t", 1)).Topics[0].Partitions[0].ErrorCode, kerr.UnsupportedVersion)
	equal(t, w.stored(), []string{"t-0"})

	batch := w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{Version: 9, Groups: []kmsg.OffsetFetchRequestGroup{
		{Group: testGroup, MemberID: new("a"), MemberEpoch: older}, {Group: testGroup, MemberID: new("a"), MemberEpoch: a.epoch},
	}})
	w.expect(batch.Groups[0].ErrorCode, kerr.StaleMemberEpoch)
	equal(t, len(batch.Groups[1].Topics), 1)
}

func TestOffsetsGoWithTheirTopic(t *testing.T) {
	w := newWorld(t)
	w.createTopic("u", 1)
	w.createTopic("v", 1)
	w.commit("", -1, "t", 0)
	w.commit("", -1, "u", 0)
	old := w.commitRequest(2, "", -1, "v", 0)
	old.RetentionTimeMillis = 1000
	w.OffsetCommit(ctx, caller, old)
	equal(t, w.stored(), []string{"t-0", "u-0", "v-0"})
	w.deleteTopic("v")

	w.rig.FailWrites(kerr.NotCoordinator)
	w.deleteTopic("u")
	w.createTopic("u", 1)
	equal(t, w.stored(), []string{"t-0"})
	w.rig.FailWrites(nil)
	w.failOver(0)
	equal(t, len(w.shard.offsets.groups[testGroup]), 1)
}

func TestOnlyOffsetsOutOfUseExpireOrCanBeDeleted(t *testing.T) {
	for name, join := range map[string]func(*world) (id string, epoch int32, beat func()){
		"classic": func(w *world) (string, int32, func()) {
			a := w.classic()
			w.form(a)
			return a.id, a.generation, func() { a.heartbeat() }
		},
		"consumer": func(w *world) (string, int32, func()) {
			a := w.consumer("a").beat()
			return a.id, a.epoch, func() { a.beat() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.createTopic("u", 2)
			id, epoch, beat := join(w)
			w.commit(id, epoch, "t", 0)
			w.commit(id, epoch, "u", 0)
			w.commit(id, epoch, "u", 1)
			first := []kmsg.OffsetDeleteRequestTopicPartition{{}}
			reply := w.OffsetDelete(ctx, caller, &kmsg.OffsetDeleteRequest{Group: testGroup, Topics: []kmsg.OffsetDeleteRequestTopic{
				{Topic: "t", Partitions: first}, {Topic: "u", Partitions: first}, {Topic: "x", Partitions: first},
			}})
			for i, want := range []error{kerr.GroupSubscribedToTopic, nil, kerr.UnknownTopicOrPartition} {
				w.expect(reply.Topics[i].Partitions[0].ErrorCode, want)
			}
			for range retention / (30 * time.Second) {
				equal(t, w.stored(), []string{"t-0", "u-1"})
				beat()
				w.rig.Advance(30 * time.Second)
			}
			equal(t, w.stored(), []string{"t-0"})
			w.rig.Advance(retention + time.Hour)
			equal(t, append(w.stored(), w.listed(nil, nil)...), nil)
			equal(t, len(coordinatortest.Compact(w.rig.Log(), len(w.rig.Records()))), 0)
		})
	}
}

func TestClassicOffsetsAgeFromWhenTheGroupEmptied(t *testing.T) {
	w := newWorld(t)
	w.commit("", -1, "t", 0)
	w.rig.Advance(retention - time.Hour)
	a := w.classic()
	w.form(a)
	a.leave()
	w.failOver(0)
	w.rig.Advance(retention - time.Hour)
	equal(t, w.stored(), []string{"t-0"})
}

func TestListDescribeAndDeleteGroups(t *testing.T) {
	w := newWorld(t)
	w.consumer("a").beat()
	simple := w.commitRequest(9, "", -1, "t", 0)
	simple.Group = "simple"
	w.OffsetCommit(ctx, caller, simple)
	equal(t, w.listed([]string{" EMPTY"}, nil), []string{"simple classic Empty"})
	equal(t, w.listed(nil, []string{"Consumer"}), []string{"g consumer Stable"})

	names := []string{"simple", testGroup, "none"}
	for version, missing := range map[int16]error{5: nil, 6: kerr.GroupIDNotFound} {
		groups := w.DescribeGroups(ctx, caller, &kmsg.DescribeGroupsRequest{Version: version, Groups: names}).Groups
		equal(t, []string{groups[0].State, groups[1].State, groups[2].State}, []string{"Empty", "Dead", "Dead"})
		w.expect(groups[2].ErrorCode, missing)
	}
	w.expect(w.ConsumerGroupDescribe(ctx, caller, &kmsg.ConsumerGroupDescribeRequest{Groups: names}).Groups[0].ErrorCode, kerr.GroupIDNotFound)

	deleted := w.DeleteGroups(ctx, caller, &kmsg.DeleteGroupsRequest{Groups: names})
	for i, want := range []error{nil, kerr.NonEmptyGroup, kerr.GroupIDNotFound} {
		w.expect(deleted.Groups[i].ErrorCode, want)
	}
	w.failOver(0)
	equal(t, w.listed(nil, nil), []string{"g consumer Stable"})
}
