package replicamanager

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/partition"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
)

func TestWhichFetchesAreAnsweredAtOnce(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1})
		b.write("a")
		missing := readAt(0)
		missing.Partition.Topic = "missing"
		for name, c := range map[string]*call[Read]{
			"no wait":            b.fetch(consumer(0), readAt(1)),
			"no partition":       b.fetch(consumer(time.Hour)),
			"enough bytes":       b.fetch(consumer(time.Hour), readAt(0)),
			"a failed partition": b.fetch(consumer(time.Hour), readAt(1), missing),
			"out of range":       b.fetch(consumer(time.Hour), readAt(2)),
		} {
			if c.parked() {
				t.Errorf("a fetch with %s waits", name)
			}
		}
		start := time.Now()
		empty := b.fetch(consumer(time.Minute), readAt(1))
		<-empty.ended
		if got := empty.now(t); time.Since(start) != time.Minute || got.Err != nil || got.HighWatermark != 1 {
			t.Errorf("got %+v after %v", got, time.Since(start))
		}
	})
}

func TestAFetchCountsArrivingBytesWithoutReadingThem(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1})
		params := consumer(time.Hour)
		params.MinBytes = int32(3 * len(recordtest.Batch("a")))
		waiting := b.fetch(params, readAt(0))
		b.disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpRead {
				t.Errorf("read %s", op.Path)
			}
			return nil
		})
		b.write("a", "b")
		if !waiting.parked() {
			t.Fatal("it did not wait for min_bytes")
		}
		b.disk.SetHook(nil)
		b.write("c")
		b.wantValues(waiting.now(t), "a", "b", "c")
	})
}

func TestFollowersWakeOnAppendAndConsumersOnCommit(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		committed := consumer(time.Hour)
		committed.ReadCommitted = true
		follower, plain, strict := b.fetch(b.follower(2, time.Hour), readAt(0)), b.fetch(consumer(time.Hour), readAt(0)), b.fetch(committed, readAt(0))
		b.write("a")
		b.wantValues(follower.now(t), "a")
		if !plain.parked() || !strict.parked() {
			t.Fatal("a consumer saw an uncommitted record")
		}
		b.reach(2, 1)
		b.wantValues(plain.now(t), "a")
		if got := strict.now(t); got.HighWatermark != 1 || got.LastStable != 1 || got.LogStart != 0 || got.PreferredReplica != -1 {
			t.Errorf("got %+v", got)
		}
		b.wantValues(strict.now(t), "a")
	})
}

func TestByteLimitsHoldExceptForTheFirstBatch(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.cluster.AddTopic("wide", nil, []int32{1}, []int32{1}, []int32{1})
		b.send(b.orders())
		size := int32(len(recordtest.Batch("x")))
		reads := func(limit int32) (reads []Read) {
			for i := range int32(3) {
				read := readAt(0)
				read.Partition, read.MaxBytes = kafka.TopicPartition{Topic: "wide", Partition: i}, limit
				reads = append(reads, read)
			}
			return reads
		}
		for _, read := range reads(0)[1:] {
			for range 3 {
				b.Produce(ProduceParams{Acks: 1}, []Append{{Partition: read.Partition, Records: recordtest.Batch("x")}})
			}
		}
		for _, c := range []struct {
			total, each int32
			want        [3]int32
		}{
			{1, 9 * size, [3]int32{0, size, 0}},
			{9 * size, 1, [3]int32{0, size, 0}},
			{3 * size, 2 * size, [3]int32{0, 2 * size, size}},
		} {
			params := consumer(0)
			params.MaxBytes = c.total
			for i, read := range b.fetch(params, reads(c.each)...).results {
				if got := int32(read.Records.Len()); got != c.want[i] {
					t.Errorf("limits %d and %d: partition %d gave %d bytes, want %d", c.total, c.each, i, got, c.want[i])
				}
				read.Records.Release()
			}
		}
	})
}

func TestStaleAndFutureEpochsAreToldApart(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1})
		b.elect(self)
		for epoch, want := range map[kafka.LeaderEpoch]error{-1: nil, 0: kerr.FencedLeaderEpoch, 1: nil, 2: kerr.UnknownLeaderEpoch} {
			read := readAt(0)
			read.CurrentEpoch = epoch
			got := b.fetch(consumer(0), read).now(t)
			wantError(t, got.Err, want)
			if want != nil && (got.HighWatermark != -1 || got.LastStable != -1 || got.LogStart != -1) {
				t.Errorf("an error carries offsets: %+v", got)
			}
			_, err := b.ListOffset(OffsetQuery{Partition: events, Timestamp: partition.Latest, CurrentEpoch: epoch, ReplicaID: -1})
			wantError(t, err, want)
			_, err = b.EndOfEpoch(events, epoch, 0)
			wantError(t, err, want)
		}
	})
}

func (b *broker) offsetAt(timestamp int64) (kafka.Offset, error) {
	found, err := b.ListOffset(OffsetQuery{Partition: events, Timestamp: timestamp, CurrentEpoch: kafka.NoEpoch, ReplicaID: -1})
	return found.Offset, err
}

func TestANewLeaderHidesTheLatestOffsetUntilItIsSure(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2})
		b.write("a", "b")
		b.elect(self)
		_, err := b.offsetAt(partition.Latest)
		wantError(t, err, kerr.OffsetNotAvailable)
		if earliest, err := b.offsetAt(partition.Earliest); earliest != 0 || err != nil {
			t.Errorf("earliest is %d, %v", earliest, err)
		}
		b.wantValues(b.fetch(consumer(0), readAt(2)).now(t))

		b.reach(2, 2)
		if latest, err := b.offsetAt(partition.Latest); latest != 2 || err != nil {
			t.Errorf("latest is %d, %v", latest, err)
		}
	})
}

func TestNothingAtOrAboveTheHighWatermarkIsShown(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.createTopic([]int32{1, 2}, "segment.bytes=1048576", "message.timestamp.type=LogAppendTime")
		big := strings.Repeat("x", 600_000)
		b.write("a")
		b.reach(2, 1)
		time.Sleep(time.Second)
		later := time.Now().UnixMilli()
		b.write(big, big, big)

		b.wantValues(b.fetch(consumer(0), readAt(0)).now(t), "a")
		for offset := range kafka.Offset(4) {
			b.wantValues(b.fetch(consumer(0), readAt(offset+1)).now(t))
		}
		for timestamp, want := range map[int64]kafka.Offset{later: -1, 0: 0, partition.GreatestTimestamp: 0, partition.Latest: 1} {
			if got, err := b.offsetAt(timestamp); got != want || err != nil {
				t.Errorf("the offset at %d is %d, %v; want %d", timestamp, got, err, want)
			}
		}
	})
}

func TestEndOfEpochNamesTheGreatestEpochAtOrBelow(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.cluster.AddTopic("elsewhere", nil, []int32{2})
		b.cluster.AddTopic(events.Topic, nil, []int32{1, 2})
		b.send(b.orders())
		b.write("a", "b")
		b.elect(2)
		_, err := b.EndOfEpoch(events, kafka.NoEpoch, 0)
		wantError(t, err, kerr.NotLeaderForPartition)
		b.elect(self)
		b.write("c")
		for asked, want := range map[kafka.LeaderEpoch]kafka.EpochEnd{0: {Epoch: 0, End: 2}, 1: {Epoch: 0, End: 2}, 2: {Epoch: 2, End: 3}, 3: kafka.NoEpochEnd} {
			if got, err := b.EndOfEpoch(events, kafka.NoEpoch, asked); got != want || err != nil {
				t.Errorf("epoch %d ends at %+v, %v; want %+v", asked, got, err, want)
			}
		}
		for topic, want := range map[string]error{"elsewhere": kerr.NotLeaderForPartition, "missing": kerr.UnknownTopicOrPartition} {
			_, err := b.EndOfEpoch(kafka.TopicPartition{Topic: topic}, kafka.NoEpoch, 0)
			wantError(t, err, want)
		}
	})
}

func TestNoWaiterIsLeftBehind(t *testing.T) {
	for name, event := range map[string]func(*broker, context.CancelFunc){
		"demotion":   func(b *broker, _ context.CancelFunc) { b.elect(2) },
		"no leader":  func(b *broker, _ context.CancelFunc) { b.elect(-1) },
		"deletion":   func(b *broker, _ context.CancelFunc) { b.cluster.DeleteTopic(events.Topic); b.publish() },
		"shutdown":   func(b *broker, _ context.CancelFunc) { b.stop() },
		"disconnect": func(_ *broker, hangUp context.CancelFunc) { hangUp() },
	} {
		t.Run(name, func(t *testing.T) {
			onBroker(t, func(t *testing.T, b *broker) {
				b.createTopic(three)
				ctx, hangUp := context.WithCancel(t.Context())
				defer hangUp()
				appends, consuming, following := []Append{{Partition: events, Records: recordtest.Batch("a")}}, []Read{readAt(0)}, []Read{readAt(1)}
				produce := begin(ctx, appends, b.Produce(ProduceParams{Acks: -1, Timeout: time.Hour}, appends))
				consume := begin(ctx, consuming, b.Fetch(consumer(time.Hour), consuming))
				follow := begin(ctx, following, b.Fetch(b.follower(2, time.Hour), following))
				if !produce.parked() || !consume.parked() || !follow.parked() {
					t.Fatal("not all are parked")
				}
				event(b, hangUp)
				if produce.now(t).Err == nil || consume.parked() || follow.parked() || b.produces.Size()+b.fetches.Size() > 0 {
					t.Error("something is still waiting, or the write was acknowledged")
				}
			})
		})
	}
}
