package group

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record"
)

const unstable = "unstable"

func (w *world) txnRequest(version int16, producer, offset int64, partitions ...int32) *kmsg.TxnOffsetCommitRequest {
	t := kmsg.TxnOffsetCommitRequestTopic{Topic: "t"}
	if version >= 6 {
		t = kmsg.TxnOffsetCommitRequestTopic{TopicID: w.image.Topic("t").ID}
	}
	for _, p := range partitions {
		t.Partitions = append(t.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: p, Offset: offset, LeaderEpoch: 3, Metadata: new("note")})
	}
	return &kmsg.TxnOffsetCommitRequest{
		Version: version, TransactionalID: "app", Group: testGroup, ProducerID: producer, Generation: -1, Topics: []kmsg.TxnOffsetCommitRequestTopic{t},
	}
}

func (w *world) txnCommit(req *kmsg.TxnOffsetCommitRequest) int16 {
	return w.TxnOffsetCommit(ctx, caller, req).Topics[0].Partitions[0].ErrorCode
}

func (w *world) txnCommitAs(version int16, member string, epoch int32) int16 {
	req := w.txnRequest(version, 1, 5, 0)
	req.MemberID, req.Generation = member, epoch
	return w.txnCommit(req)
}

func (w *world) pend(producer, offset int64, partition int32) {
	w.t.Helper()
	w.expect(w.txnCommit(w.txnRequest(5, producer, offset, partition)), nil)
}

func (w *world) end(producer int64, commit bool) {
	w.rig.WriteMarker(record.Marker{ProducerID: producer, Commit: commit})
}

// shown returns the offset in a partition of "t", or unstable.
func (w *world) shown(partition int32, requireStable bool) string {
	w.t.Helper()
	p := w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{
		Version: 7, Group: testGroup, RequireStable: requireStable, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{partition}}},
	}).Topics[0].Partitions[0]
	if p.ErrorCode == kerr.UnstableOffsetCommit.Code && p.Offset == -1 {
		return unstable
	}
	w.expect(p.ErrorCode, nil)
	return fmt.Sprint(p.Offset)
}

func (w *world) deleteOffset(partition int32) int16 {
	return w.OffsetDelete(ctx, caller, &kmsg.OffsetDeleteRequest{Group: testGroup, Topics: []kmsg.OffsetDeleteRequestTopic{
		{Topic: "t", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: partition}}},
	}}).ErrorCode
}

func TestOffsetsArePendingUntilTheirMarkerAtEveryVersion(t *testing.T) {
	for version := range int16(7) {
		w := newWorld(t)
		req := w.txnRequest(version, 1, 5, 0, 1, 99)
		req.Topics[0].Partitions[1].Metadata = new(strings.Repeat("x", 17))
		reply := w.TxnOffsetCommit(ctx, caller, req)
		for i, want := range []error{nil, kerr.OffsetMetadataTooLarge, kerr.UnknownTopicOrPartition} {
			w.expect(reply.Topics[0].Partitions[i].ErrorCode, want)
		}
		equal(t, reply.Topics[0].TopicID, req.Topics[0].TopicID)
		equal(t, w.claim.Implicit, version >= 5)
		w.failOver(1)
		w.expectGroup("classic Empty")
		w.end(2, true)
		equal(t, []string{w.shown(0, false), w.shown(0, true), w.shown(1, true)}, []string{"-1", unstable, "-1"})

		w.end(1, true)
		got := w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{Version: 7, Group: testGroup, RequireStable: true}).Topics[0].Partitions
		want := kmsg.OffsetFetchResponseTopicPartition{Offset: 5, LeaderEpoch: -1, Metadata: new("note")}
		if version >= 2 {
			want.LeaderEpoch = 3
		}
		equal(t, len(got), 1)
		equal(t, fmt.Sprint(got[0].Offset, got[0].LeaderEpoch, *got[0].Metadata), fmt.Sprint(want.Offset, want.LeaderEpoch, *want.Metadata))
	}
}

func TestEveryFormOfFetchWithholdsUnstableOffsets(t *testing.T) {
	w := newWorld(t)
	w.expect(w.commit("", -1, "t", 0), nil)
	w.pend(1, 9, 0)
	byName := []kmsg.OffsetFetchRequestGroupTopic{{Topic: "t", Partitions: []int32{0}}}
	byID := []kmsg.OffsetFetchRequestGroupTopic{{TopicID: w.image.Topic("t").ID, Partitions: []int32{0}}}
	for version, named := range map[int16][]kmsg.OffsetFetchRequestGroupTopic{8: byName, 9: byName, 10: byID} {
		for _, topics := range [][]kmsg.OffsetFetchRequestGroupTopic{named, nil} {
			reply := w.OffsetFetch(ctx, caller, &kmsg.OffsetFetchRequest{
				Version: version, RequireStable: true, Groups: []kmsg.OffsetFetchRequestGroup{{Group: testGroup, Topics: topics}},
			})
			w.expect(reply.Groups[0].Topics[0].Partitions[0].ErrorCode, kerr.UnstableOffsetCommit)
		}
	}
}

func TestARefusedTransactionGetsItsVersionsCodeAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	for _, c := range []struct {
		version       int16
		refusal, want error
	}{
		{3, kerr.TransactionAbortable, kerr.InvalidTxnState},
		{4, kerr.TransactionAbortable, kerr.TransactionAbortable},
		{1, kerr.CoordinatorLoadInProgress, kerr.CoordinatorNotAvailable},
		{2, kerr.CoordinatorLoadInProgress, kerr.CoordinatorLoadInProgress},
		{0, kerr.ProducerFenced, kerr.InvalidProducerEpoch},
		{6, kerr.ProducerFenced, kerr.InvalidProducerEpoch},
		{5, kerr.InvalidProducerIDMapping, kerr.InvalidProducerIDMapping},
	} {
		w.refusal = c.refusal
		w.expect(w.txnCommit(w.txnRequest(c.version, 1, 5, 0)), c.want)
	}
	w.refusal = nil
	unnamed, unknown := w.txnRequest(5, 1, 5, 0), w.txnRequest(6, 1, 5, 0)
	unnamed.Group, unknown.Topics[0].TopicID = "", [16]byte{9}
	w.expect(w.txnCommit(unnamed), kerr.InvalidGroupID)
	w.expect(w.txnCommit(unknown), kerr.UnknownTopicID)
	w.expect(w.txnCommitAs(5, "x", 1), kerr.IllegalGeneration)
	w.expect(w.txnCommitAs(6, "x", 1), kerr.GroupIDNotFound)
	equal(t, len(w.rig.Log()), 0)
}

func TestAClassicGroupFencesTransactionalCommits(t *testing.T) {
	w := newWorld(t)
	a := w.static("one")
	a.join().joined(nil)
	w.expect(w.txnCommitAs(3, a.id, a.generation), nil) // Before the sync too.
	a.sync().synced(nil)
	w.expect(w.txnCommitAs(6, a.id, a.generation-1), kerr.IllegalGeneration)
	w.expect(w.txnCommitAs(3, "x", a.generation), kerr.UnknownMemberID)
	w.expect(w.txnCommitAs(2, "", -1), nil)
	zombie := w.txnRequest(3, 1, 5, 0)
	zombie.MemberID, zombie.InstanceID, zombie.Generation = "x", new("one"), a.generation
	w.expect(w.txnCommit(zombie), kerr.FencedInstanceID)
}

func TestAConsumerGroupFencesTransactionalCommits(t *testing.T) {
	w := newWorld(t)
	a := w.consumer("a").beat()
	w.expect(w.txnCommitAs(3, a.id, a.epoch), nil)
	w.expect(w.txnCommitAs(2, "", -1), nil)
	w.expect(w.txnCommitAs(5, "x", a.epoch), kerr.UnknownMemberID)
	w.expect(w.txnCommitAs(5, a.id, a.epoch+1), kerr.IllegalGeneration)
	w.expect(w.txnCommitAs(6, a.id, a.epoch-1), kerr.StaleMemberEpoch)
}

func TestDeletionTakesPendingOffsetsToo(t *testing.T) {
	for name, remove := range map[string]func(*world){
		"offset": func(w *world) { w.expect(w.deleteOffset(0), nil) },
		"group": func(w *world) {
			w.expect(w.DeleteGroups(ctx, caller, &kmsg.DeleteGroupsRequest{Groups: []string{testGroup}}).Groups[0].ErrorCode, nil)
		},
		"topic": func(w *world) { w.deleteTopic("t") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.pend(1, 5, 0)
			w.pend(2, 6, 0)
			remove(w)
			equal(t, w.shown(0, true), "-1")
			w.end(1, true)
			w.end(2, true)
			equal(t, w.stored(), nil)
			w.checkReplay()
		})
	}
}

func TestAPendingOffsetKeepsItsPartitionAndGroupFromExpiring(t *testing.T) {
	w := newWorld(t)
	w.expect(w.commit("", -1, "t", 0), nil)
	w.expect(w.commit("", -1, "t", 1), nil)
	w.pend(1, 9, 0)
	w.pend(2, 9, 2)
	w.rig.Advance(retention + time.Hour)
	equal(t, w.stored(), []string{"t-0"})
	w.end(1, false)
	w.rig.Advance(time.Hour)
	equal(t, w.stored(), nil)
	w.expectGroup("classic Empty")
	w.end(2, false)
	w.rig.Advance(time.Hour)
	equal(t, w.listed(nil, nil), nil)
}

// The model keeps every write, and shows the last one that is in effect.
func TestTheLastWriteInTheLogWinsThroughCompactionAndFailover(t *testing.T) {
	type write struct {
		producer, offset int64
		open, aborted    bool
	}
	for seed := range uint64(100) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		var history [2][]write
		for step := range int64(60) {
			producer, partition := random.Int64N(3), random.Int32N(2)
			switch action := random.IntN(10); action {
			case 0:
				w.expect(w.commit("", -1, "t", partition), nil)
				history[partition] = append(history[partition], write{offset: 7})
			case 1:
				w.deleteOffset(partition)
				history[partition] = nil
			case 2:
				w.checkReplay()
				w.failOver(random.IntN(len(w.rig.Log()) + 1))
			case 3, 4, 5:
				w.end(producer, action != 3)
				for _, writes := range history {
					for i := range writes {
						if e := &writes[i]; e.open && e.producer == producer {
							e.open, e.aborted = false, action == 3
						}
					}
				}
			default:
				w.pend(producer, 100+step, partition)
				history[partition] = append(history[partition], write{producer: producer, offset: 100 + step, open: true})
			}
			for partition, writes := range history {
				last, open := "-1", false
				for _, e := range writes {
					if open = open || e.open; !e.open && !e.aborted {
						last = fmt.Sprint(e.offset)
					}
				}
				equal(t, w.shown(int32(partition), false), last)
				equal(t, w.shown(int32(partition), true) == unstable, open)
			}
		}
	}
}
