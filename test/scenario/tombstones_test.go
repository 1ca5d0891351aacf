package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/memnet"
)

// withOldKey tells a story about a quickly compacted topic, in which every
// replica has synced "gone=old". Afterwards, each must hold only "last".
func withOldKey(t *testing.T, replicas []int32, story func(*testing.T, *cluster.Cluster, *cluster.Topic), settings ...string) {
	cluster.Run(t, cluster.OneController(append(settings, "log.cleaner.backoff.ms=1000")...), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", replicas, "cleanup.policy=compact", "max.compaction.lag.ms=2000", "delete.retention.ms=2000")
		topic.OfferBatch(1, -1, keyed("gone=old")).Want(nil)
		time.Sleep(10 * time.Second)
		story(t, c, topic)
		topic.AwaitISR(abc...)
		for _, broker := range abc {
			topic.AwaitStored(broker, "last")
		}
		topic.Delete() // The final checks would write a record without a key.
	})
}

func deleteOldKey(topic *cluster.Topic) {
	topic.OfferBatch(1, -1, keyed("gone")).Want(nil)
	topic.OfferBatch(1, -1, keyed("kept=last")).Want(nil)
}

func TestATombstoneOutlastsAReplicaThatFetchedItAndLostItInAPowerCut(t *testing.T) {
	withOldKey(t, abc, func(t *testing.T, c *cluster.Cluster, topic *cluster.Topic) {
		deleteOldKey(topic)
		c.Node(3).CutPower()
		topic.AwaitStored(3, "old")
		time.Sleep(2 * time.Minute)
		topic.AwaitStored(1, "", "last")
		c.Node(3).Start()
		topic.AwaitISR(abc...)
		if c.Logged("copying its log afresh") {
			t.Error("the replica could not simply catch up")
		}
	})
}

func TestAnOldLogRevivesNoKeyAfterAMoveAwayAndBack(t *testing.T) {
	withOldKey(t, abc, func(_ *testing.T, c *cluster.Cluster, topic *cluster.Topic) {
		c.Node(3).Terminate()
		topic.Reassign(1, 2)
		topic.AwaitReplicas(1, 2)
		deleteOldKey(topic)
		topic.AwaitStored(1, "last")
		topic.AwaitStored(2, "last")

		// Whoever leads must remember, through a restart, what it has dropped.
		for _, id := range []int32{1, 2} {
			c.Node(id).CutPower()
			c.Node(id).Start()
			c.AwaitReady()
		}
		topic.Reassign(abc...)
		c.Node(3).Start()
	})
}

func TestHalfACopyRevivesNoKeyUnderALeaderThatHasCleanedFurther(t *testing.T) {
	withOldKey(t, []int32{1, 2}, func(t *testing.T, c *cluster.Cluster, topic *cluster.Topic) {
		c.Node(1).Terminate()
		c.Node(1).Settings = []string{"log.cleaner.enable=false"}
		c.Node(1).Start()
		topic.AwaitISR(1, 2)
		cluster.Ask[*kmsg.ElectLeadersResponse](c, 2, topic.ElectRequest(0))
		topic.AwaitLeader(1)
		deleteOldKey(topic)
		topic.AwaitStored(2, "last")

		// Broker 3 gets a batch with each fetch, and is stopped after the first.
		c.Hold(func(frame memnet.Frame) bool {
			return cluster.Replies(kmsg.Fetch, 1, 3)(frame) && slices.Contains(topic.Stored(3), "old")
		})
		topic.Reassign(abc...)
		topic.AwaitStored(3, "old")
		c.Node(1).Terminate()
		topic.AwaitLeader(2)
		topic.AwaitISR(2, 3)
		if got := strings.Join(topic.Stored(3), " "); got != "last" {
			t.Errorf("the new replica holds %q", got)
		}
		c.Heal()
		c.Node(1).Settings = nil
		c.Node(1).Start()
	}, "replica.fetch.max.bytes=1")
}
