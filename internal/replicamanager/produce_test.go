package replicamanager

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
)

func TestOnlyASuccessfulAcksAllProduceWaits(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic(three)
		b.must(b.produce(0, "a").now(t).Err)
		b.must(b.produce(1, "b").now(t).Err)
		wantError(t, b.produce(2, "no").now(t).Err, kerr.InvalidRequiredAcks)
		if b.Produce(ProduceParams{Acks: -1, Timeout: time.Hour}, nil) != nil {
			t.Error("a produce with no data waits")
		}
		damaged := recordtest.Batch("no")
		damaged[len(damaged)-1] ^= 1
		if got := b.produceBatch(-1, damaged).now(t); got.BaseOffset != -1 || got.LogStart != -1 || got.AppendTime != -1 || got.Err == nil {
			t.Errorf("a failure reads %+v", got)
		}

		waiting := b.produce(-1, "c")
		b.reach(2, 3)
		b.reach(3, 2)
		if !waiting.parked() || b.metric("kafka_server_delayedoperationpurgatory_purgatorysize", "Produce") != 1 {
			t.Fatal("it does not wait for the whole ISR")
		}
		b.reach(3, 3)
		if got := waiting.now(t); got.Err != nil || got.BaseOffset != 2 {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAProduceEndsWithAResultPerPartition(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.cluster.AddTopic("wide", nil, []int32{1}, []int32{1, 2}, []int32{2, 1}, []int32{2, 3})
		b.send(b.orders())
		var appends []Append
		for i := range int32(5) {
			appends = append(appends, Append{Partition: kafka.TopicPartition{Topic: "wide", Partition: i}, Records: recordtest.Batch("x")})
		}
		start := time.Now()
		b.Produce(ProduceParams{Acks: -1, Timeout: 3 * time.Second}, appends).Await(t.Context())
		for i, want := range []error{nil, kerr.RequestTimedOut, kerr.NotLeaderForPartition, kerr.NotLeaderForPartition, kerr.UnknownTopicOrPartition} {
			wantError(t, appends[i].Err, want)
		}
		if time.Since(start) != 3*time.Second || appends[1].BaseOffset != 0 {
			t.Errorf("ended after %v with offset %d", time.Since(start), appends[1].BaseOffset)
		}
	})
}

func TestAWaitingWriteFailsWithItsLeaderEpoch(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		waiting := b.produce(-1, "a")
		// We hear only of the second election, and lead again, alone.
		b.cluster.Change(events, func(p *metadata.Partition) { p.Leader = 2 })
		b.change(func(p *metadata.Partition) { p.Leader, p.ISR = self, []int32{self} })
		b.wantHighWatermark(1)
		wantError(t, waiting.now(t).Err, kerr.NotLeaderForPartition)
	})
}

func TestADuplicateIsAcknowledgedOnlyOnceTheOriginalCommits(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.write("first")
		b.produceBatch(-1, recordtest.Idempotent(7, 0, 0, "a", "b"))
		retry := b.produceBatch(-1, recordtest.Idempotent(7, 0, 0, "a", "b"))
		if !retry.parked() {
			t.Fatal("the retry was acknowledged before replication")
		}
		b.reach(2, 3)
		if got := retry.now(t); got.Err != nil || got.BaseOffset != 1 || b.log().Bounds().End.Offset != 3 {
			t.Errorf("got %+v, and the log ends at %d", got, b.log().Bounds().End.Offset)
		}
	})
}

func TestWithFlushMessagesOneTheLeaderCountsOnlyWhatItHasSynced(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1}, "flush.messages=1")
		b.write("first")
		diskWorks := make(chan struct{})
		b.disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpSync {
				<-diskWorks
			}
			return nil
		})
		first, second := b.produce(-1, "a"), b.produce(-1, "b")
		if !first.parked() || !second.parked() {
			t.Error("acknowledged before the sync")
		}
		close(diskWorks)
		b.must(second.now(t).Err)
		b.write("c")

		survivor := b.disk.PowerCut()
		b.stop()
		b.disk = survivor
		b.start()
		b.elect(self)
		b.wantHighWatermark(4)
	})
}

func TestAProduceThatIsReadyAtOnceAllocatesNothing(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1})
		batch := recordtest.Batch("x")
		appends := []Append{{Partition: events, Records: batch}}
		got := testing.AllocsPerRun(1000, func() {
			batch.Stamp(0, 0)
			b.Produce(ProduceParams{Acks: -1}, appends)
		})
		if got > 0 || appends[0].Err != nil {
			t.Errorf("%v allocations, error %v", got, appends[0].Err)
		}
	})
}
