package scenario

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
)

func deleteBefore(c *cluster.Cluster, topic *cluster.Topic, offset int64) kmsg.DeleteRecordsResponseTopicPartition {
	request := &kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 2000, Topics: []kmsg.DeleteRecordsRequestTopic{{
		Topic: topic.Name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}},
	}}}
	topic.AllowLoss()
	return cluster.Ask[*kmsg.DeleteRecordsResponse](c, topic.Partition().Leader, request).Topics[0].Partitions[0]
}

func TestDeletedRecordsStayDeletedThroughAPowerCutAndAFailover(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2}, "flush.messages=1")
		topic.Write("a", "b", "c")
		if got := deleteBefore(c, topic, 2); got.ErrorCode != 0 || got.LowWatermark != 2 {
			t.Fatalf("got %+v", got)
		}
		c.Node(1).CutPower()
		topic.AwaitLeader(2)
		c.Node(2).CutPower()
		c.Node(2).Start()
		topic.Want("c")
	})
}

func TestDeletionWithFollowersStalledLeavesUncommittedRecordsForTheNextLeader(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		stall(c, 3)
		topic.Offer(1, 1, "b").Want(nil)
		topic.AwaitStored(2, "a", "b")
		deleteBefore(c, topic, -1)
		if start, err := topic.ListOffset(1, -2); start != 1 || err != nil {
			t.Errorf("the log starts at %d, %v", start, err)
		}
		c.Node(1).Kill()
		c.Heal()
		topic.AwaitLeader(2)
		topic.Want("b")
	})
}

func TestAFollowerBehindTheLeadersStartBeginsAgainAtTheBatchThatHoldsIt(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		topic.Write("old")
		c.Node(2).Terminate()
		topic.Write("missed")
		topic.OfferBatch(1, -1, recordtest.Batch("a", "b", "c")).Want(nil)
		if got := deleteBefore(c, topic, 3); got.ErrorCode != 0 {
			t.Fatalf("a dead follower held the deletion up: %+v", got)
		}
		c.Node(2).Start()
		topic.AwaitISR(1, 2)
		if got := topic.Stored(2); !slices.Equal(got, []string{"a", "b", "c"}) {
			t.Errorf("the follower stores %q", got)
		}
		c.Node(1).Terminate()
		if start, err := topic.ListOffset(2, -2); start != 3 || err != nil {
			t.Errorf("the new leader starts at %d, %v", start, err)
		}
		topic.Want("b", "c")
		topic.Delete()
	})
}
