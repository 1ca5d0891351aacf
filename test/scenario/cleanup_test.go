package scenario

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/test/cluster"
)

func TestRetentionWaitsForTheHighWatermarkAndSurvivesAFailover(t *testing.T) {
	cluster.Run(t, cluster.OneController("log.retention.check.interval.ms=1000"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3}, "min.insync.replicas=2", "retention.ms=5000", "segment.ms=1000")
		wantStart := func(broker int32, want kafka.Offset) {
			t.Helper()
			if start, err := topic.ListOffset(broker, -2); start != want || err != nil {
				t.Fatalf("broker %d starts at %d (error %v), want %d", broker, start, err, want)
			}
		}
		topic.Write("a", "b")
		topic.AllowLoss()
		time.Sleep(2 * time.Second)

		c.Hold(cluster.Replies(kmsg.Fetch, 1, cluster.AnyNode))
		topic.Offer(1, 1, "uncommitted").Want(nil)
		time.Sleep(10 * time.Second)
		topic.AwaitStored(1, "uncommitted")
		wantStart(1, 2)

		c.Node(1).CutPower()
		topic.AwaitLeader(2)
		c.Heal()
		topic.Write("c")
		wantStart(2, 2)
		c.Node(1).Start()
		topic.AwaitStored(1, "c")

		topic.AllowLoss()
		for _, broker := range []int32{1, 2, 3} {
			topic.AwaitStored(broker)
		}
		wantStart(2, 3)
	})
}

// keyed returns a batch of "key=value", or just "key" for a tombstone.
func keyed(records ...string) record.Batch {
	var builder record.Builder
	for _, text := range records {
		key, value, hasValue := bytes.Cut([]byte(text), []byte("="))
		if !hasValue {
			value = nil
		}
		builder.Append(time.Now().UnixMilli(), key, value)
	}
	return builder.Build()
}

func TestCompactionRevivesNoKeyOnAReplicaThatWasAway(t *testing.T) {
	cluster.Run(t, cluster.OneController("log.cleaner.backoff.ms=1000"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 3, 2},
			"min.insync.replicas=2", "cleanup.policy=compact", "max.compaction.lag.ms=2000", "delete.retention.ms=2000")
		topic.Offer(1, -1, "keyless").Want(kerr.InvalidRecord)
		topic.OfferBatch(1, -1, keyed("gone=old", "kept=first")).Want(nil)
		c.Node(3).Terminate()
		topic.AwaitISR(1, 2)
		for _, text := range []string{"kept=second", "gone", "kept=third", "kept=last"} {
			topic.OfferBatch(1, -1, keyed(text)).Want(nil)
		}
		time.Sleep(time.Minute)
		topic.AwaitStored(1, "", "last")

		// The leader that broker 3 returns to kept the tombstone as a follower.
		c.Node(1).CutPower()
		topic.AwaitLeader(2)
		topic.AwaitStored(2, "", "last")
		c.Node(3).Start()
		topic.AwaitISR(2, 3)
		c.Node(1).Start()
		topic.AwaitISR(1, 2, 3)
		for _, broker := range []int32{1, 2, 3} {
			topic.AwaitStored(broker, "last")
		}
		c.Node(1).Terminate()
		c.Node(2).Terminate()
		topic.AwaitLeader(3)

		ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
		defer cancel()
		got := c.Client(kgo.ConsumeTopics("t")).PollFetches(ctx).Records()
		if !slices.EqualFunc(got, []string{"last"}, func(r *kgo.Record, want string) bool { return string(r.Value) == want && r.Offset == 5 }) {
			t.Errorf("a consumer reads %v, want only the last value, at offset 5", got)
		}

		// The final checks would write a record without a key.
		c.Node(1).Start()
		c.Node(2).Start()
		topic.AwaitISR(1, 2, 3)
		topic.Delete()
	})
}
