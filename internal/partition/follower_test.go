package partition

import (
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/test/property"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func newPartition(t fataler, node int32) *Partition {
	disk := memfs.New()
	must(0, disk.MkdirAll("/data"))(t)
	env := logstore.Env{FS: disk, Handles: logstore.NewHandleCache(8), Logger: zap.NewNop(), ProducerExpiry: time.Hour}
	log := must(logstore.Create(env, "/data/t-0", kafka.UUID{1}, topicconfig.Resolve()))(t)
	host := &Host{NodeID: node, MaxLag: time.Hour, Eligible: func(int32, int64) bool { return false }, Logger: zap.NewNop()}
	return New(kafka.TopicPartition{Topic: "t"}, log, host)
}

// elect tells each partition that leader leads epoch, with itself as the ISR.
func elect(t fataler, leader int32, epoch kafka.LeaderEpoch, partitions ...*Partition) {
	for _, p := range partitions {
		must(p.Apply(State{Leader: leader, LeaderEpoch: epoch, PartitionEpoch: int32(epoch), Replicas: []int32{0, 1, 2}, ISR: []int32{leader}}))(t)
	}
}

func write(t fataler, leader *Partition, values ...string) {
	must(leader.Append(kafka.NoEpoch, recordtest.Batch(values...), AcksLeader, nil))(t)
}

func bytesOf(t fataler, region logstore.Region) []byte {
	defer region.Release()
	data := make([]byte, region.Len())
	must(0, region.ReadInto(data))(t)
	return data
}

func contents(t fataler, p *Partition) []byte {
	return bytesOf(t, must(p.Log().Read(logstore.ReadRequest{MaxBytes: 1 << 20}))(t).Records)
}

// fetchOnce does what a fetcher does in one round, and reports whether anything changed.
func fetchOnce(t fataler, follower, leader *Partition) bool {
	at := must(follower.Cursor(leader.Status().LeaderEpoch))(t)
	read := must(leader.ReadAsFollower(ReadRequest{
		ReadRequest:  logstore.ReadRequest{Offset: at.End, MaxBytes: 1, AtLeastOne: true},
		CurrentEpoch: at.LeaderEpoch, LastFetchedEpoch: at.LastEpoch,
	}, Follower{NodeID: follower.host.NodeID}))(t)
	if read.Diverging != kafka.NoEpochEnd {
		return must(true, follower.Reconcile(at, read.Diverging))(t)
	}
	return must(follower.Replicate(at, Fetched{Records: bytesOf(t, read.Records), HighWatermark: read.Bounds.HighWatermark.Offset}))(t) > 0
}

func TestFollowersConvergeAfterAnySequenceOfFailovers(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		replicas := []*Partition{newPartition(t, 0), newPartition(t, 1), newPartition(t, 2)}
		var leader *Partition
		for epoch := range kafka.LeaderEpoch(rapid.IntRange(1, 8).Draw(t, "epochs")) {
			leader = rapid.SampledFrom(replicas).Draw(t, "leader")
			elect(t, leader.host.NodeID, epoch, replicas...)
			for range rapid.IntRange(0, 5).Draw(t, "steps") {
				if p := rapid.SampledFrom(replicas).Draw(t, "actor"); p == leader {
					write(t, p, rapid.SliceOfN(rapid.StringN(1, 2, -1), 1, 3).Draw(t, "values")...)
				} else {
					fetchOnce(t, p, leader)
				}
			}
		}
		for _, p := range replicas {
			for rounds := 0; p != leader && fetchOnce(t, p, leader); rounds++ {
				if rounds > 100 {
					t.Fatal("a follower never settles")
				}
			}
			if !slices.Equal(contents(t, p), contents(t, leader)) {
				t.Fatalf("replica %d differs from its leader", p.host.NodeID)
			}
		}
	})
}

func TestAFollowerKeepsRecordsAboveItsHighWatermark(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	must(a.Apply(State{Leader: 0, Replicas: []int32{0, 1}, ISR: []int32{0, 1}}))(t)
	elect(t, 0, 0, b)
	write(t, a, "acknowledged")
	fetchOnce(t, b, a)
	elect(t, 2, 1, b)
	if bounds := b.Log().Bounds(); bounds.HighWatermark.Offset != 0 || must(b.Cursor(1))(t).End != 1 {
		t.Errorf("the follower stands at %+v", bounds)
	}
}

func TestAReplyFromAnEarlierEpochIsDroppedEvenAtTheSameOffset(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	elect(t, 0, 0, a, b)
	write(t, a, "held")
	at, held := must(b.Cursor(0))(t), Fetched{Records: contents(t, a), HighWatermark: 1}
	for epoch, leader := range []int32{0, 1} {
		elect(t, leader, kafka.LeaderEpoch(epoch+1), b)
		_, err := b.Replicate(at, held)
		for _, err := range []error{err, b.Reconcile(at, kafka.EpochEnd{}), b.Realign(at, 5, 5)} {
			if !errors.Is(err, ErrStaleReply) || b.Log().Bounds().End.Offset != 0 {
				t.Errorf("under leader %d: %v, and the log ends at %d", leader, err, b.Log().Bounds().End.Offset)
			}
		}
	}
}

func TestAFollowerOutOfRangeRealignsAndRaisesAnAlarmForCommittedRecords(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	elect(t, 0, 0, a, b)
	write(t, a, "a")
	write(t, a, "b")
	for fetchOnce(t, b, a) {
	}
	must(0, b.Realign(must(b.Cursor(0))(t), 0, 1))(t)
	if end, alarms := b.Log().Bounds().End.Offset, b.host.CutsBelowHighWatermark.Load(); end != 1 || alarms != 1 {
		t.Errorf("ahead of the leader: ends at %d with %d alarms", end, alarms)
	}
	must(0, b.Realign(must(b.Cursor(0))(t), 7, 9))(t)
	if bounds := b.Log().Bounds(); bounds.Start != 7 || bounds.End.Offset != 7 {
		t.Errorf("behind the leader: %+v", bounds)
	}
}

func TestAReplyIsDroppedOnceTheLogHasMovedWithinItsEpoch(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	elect(t, 0, 0, a, b)
	write(t, a, "kept")
	at := must(b.Cursor(0))(t)
	fetchOnce(t, b, a)
	if err := b.Reconcile(at, kafka.EpochEnd{}); !errors.Is(err, ErrStaleReply) || b.Log().Bounds().End.Offset != 1 {
		t.Errorf("%v, and the log ends at %d", err, b.Log().Bounds().End.Offset)
	}
}

func TestBatchesNewerThanTheFetchesEpochAreDropped(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	elect(t, 0, 0, a, b)
	write(t, a, "asked for")
	elect(t, 0, 2, a)
	write(t, a, "refilled during the send")
	must(b.Replicate(must(b.Cursor(0))(t), Fetched{Records: contents(t, a)}))(t)
	if got := recordtest.Values(contents(t, b)); !slices.Equal(got, []string{"asked for"}) {
		t.Errorf("the follower stored %q", got)
	}
}

func TestWithFlushMessagesOneAFollowerClaimsOnlyWhatItHasSynced(t *testing.T) {
	a, b := newPartition(t, 0), newPartition(t, 1)
	b.Log().SetConfig(topicconfig.Resolve(map[string]string{"flush.messages": "1"}))
	elect(t, 0, 0, a, b)
	write(t, a, "a")
	fetchOnce(t, b, a)
	if claimed, synced := must(b.Cursor(0))(t).End, b.Log().SyncedEnd().Offset; claimed != 1 || synced != 1 {
		t.Errorf("it claims %d and has synced %d", claimed, synced)
	}
}
