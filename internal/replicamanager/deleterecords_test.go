package replicamanager

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record"
)

func (b *broker) deleteBefore(offset kafka.Offset) *call[Deletion] {
	c := &call[Deletion]{results: []Deletion{{Partition: events, Before: offset}}, ended: make(chan struct{})}
	go func() { b.DeleteRecords(b.t.Context(), time.Minute, c.results); close(c.ended) }()
	return c
}

func (b *broker) showStart(id int32, start, end kafka.Offset) {
	b.t.Helper()
	read := readAt(end)
	read.FollowerStart = start
	b.must(b.fetch(b.follower(id, 0), read).now(b.t).Err)
}

func TestDeletingRecordsWaitsForEveryLiveFollower(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.write("a", "b", "c")
		b.reach(2, 3)
		b.reach(3, 3)
		waiting := b.fetch(b.follower(2, time.Hour), readAt(3))
		deletion := b.deleteBefore(2)
		if got := waiting.now(t).LogStart; got != 2 {
			t.Fatalf("a waiting follower was told the start %d", got)
		}
		wantError(t, b.fetch(consumer(0), readAt(1)).now(t).Err, kerr.OffsetOutOfRange)
		b.showStart(2, 2, 3)
		if !deletion.parked() || b.metric("kafka_server_delayedoperationpurgatory_purgatorysize", "DeleteRecords") != 1 {
			t.Fatal("it did not wait for broker 3")
		}
		b.cluster.Fence(3)
		b.publish()
		if got := deletion.now(t); got.Err != nil || got.LowWatermark != 2 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestTheLogStartNeverPassesTheHighWatermark(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.write("a", "b", "c")
		b.reach(2, 1)
		wantError(t, b.deleteBefore(2).now(t).Err, kerr.OffsetOutOfRange)
		wantError(t, b.deleteBefore(-2).now(t).Err, kerr.OffsetOutOfRange)

		all := b.deleteBefore(-1)
		<-all.ended
		if got := all.now(t); got.LowWatermark != 0 || b.log().Bounds().Start != 1 {
			t.Errorf("got %+v, and the log starts at %d", got, b.log().Bounds().Start)
		}
		wantError(t, all.now(t).Err, kerr.RequestTimedOut)

		again := b.deleteBefore(1)
		again.parked()
		b.elect(2)
		wantError(t, again.now(t).Err, kerr.NotLeaderForPartition)
	})
}

func TestRecordsCannotBeDeletedFromATopicThatOnlyCompacts(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1}, "cleanup.policy=compact")
		wantError(t, b.deleteBefore(0).now(t).Err, kerr.PolicyViolation)
	})
}

func TestFollowersAreToldHowFarEveryReplicaHasSynced(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three, "cleanup.policy=compact")
		for range 3 {
			var builder record.Builder
			builder.Append(time.Now().UnixMilli(), []byte("key"), nil)
			b.must(b.produceBatch(1, builder.Build()).now(t).Err)
		}
		report := func(id int32, end, synced kafka.Offset) kafka.Offset {
			read := readAt(end)
			read.FollowerSynced = synced
			read = b.fetch(b.follower(id, 0), read).now(t)
			read.Records.Release()
			return read.FullyReplicated
		}
		want := func(want kafka.Offset) {
			t.Helper()
			if got := report(2, 3, 3); got != want {
				t.Fatalf("every replica is said to have %d records, want %d", got, want)
			}
		}
		want(0)
		report(3, 2, 1)
		b.cluster.Fence(3)
		b.setISR(1, 2)
		b.wantHighWatermark(3)
		want(0)
		b.must(b.log().Sync())
		want(1)
		b.change(func(p *metadata.Partition) { p.Replicas = []int32{1, 2} })
		want(3)
		b.change(func(p *metadata.Partition) { p.Replicas = three })
		want(0)
	})
}
