package scenario

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/record/recordtest"
	"highwater/test/cluster"
	"highwater/test/memnet"
)

var abc = []int32{1, 2, 3}

// stall keeps a follower's fetches from its leader. Replies already owed still arrive,
// so it waits until the follower's parked fetch has returned.
func stall(c *cluster.Cluster, follower int32) *memnet.Hold {
	hold := c.Hold(cluster.Requests(kmsg.Fetch, follower, anyNode))
	c.AwaitHeld(hold)
	return hold
}

func TestARestartedFollowerKeepsWhatLiesAboveItsHighWatermark(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2}, minISR2)
		c.Hold(func(f memnet.Frame) bool {
			reply, ok := f.Response().(*kmsg.FetchResponse)
			return ok && f.Client == cluster.Host(2) && len(reply.Topics) > 0 && reply.Topics[0].Partitions[0].HighWatermark > 0
		})
		topic.Write("acknowledged")
		c.Node(2).Terminate()
		c.Node(1).Kill()
		c.Node(2).Start()
		topic.AwaitLeader(2)
		if got := topic.Stored(2); !slices.Equal(got, []string{"acknowledged"}) {
			t.Errorf("the new leader holds %q", got)
		}
	})
}

func TestALeaderAloneCommitsNothing(t *testing.T) {
	cluster.Run(t, cluster.Separate(quickLag), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		stall(c, 2)
		stall(c, 3)
		topic.Offer(1, 1, "alone").Want(nil)
		topic.AwaitISR(1)
		topic.Offer(1, -1, "refused").Want(kerr.NotEnoughReplicas)
		if got := topic.ReadFrom(1); !slices.Equal(got, []string{"a"}) {
			t.Errorf("consumers see %q", got)
		}
		c.Node(1).Kill()
		c.Heal()
		topic.Write("b")
		topic.Want("a", "b")
	})
}

func TestAReplicaThatMissedCommittedRecordsIsElectedOnlyIfTheTopicAllows(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		safe := c.CreateTopic("safe", []int32{1, 2})
		risky := c.CreateTopic("risky", []int32{1, 2}, "unclean.leader.election.enable=true")
		risky.Write("shared")
		c.Node(2).Terminate()
		safe.Write("only on 1")
		risky.Write("only on 1")
		c.Node(1).Kill()
		c.Node(2).Start()

		risky.AwaitLeader(2)
		risky.AllowLoss()
		risky.Write("after")
		risky.Want("shared", "after")
		time.Sleep(time.Minute)
		safe.AwaitLeader(-1)

		// A reader that stood at the end of epoch 0 learns of the cut.
		ask := &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{{
			Topic: risky.Name, Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1}},
		}}}
		if got := cluster.Ask[*kmsg.OffsetForLeaderEpochResponse](c, 2, ask).Topics[0].Partitions[0]; got.EndOffset != 1 {
			t.Errorf("epoch 0 ends at %+v", got)
		}
	})
}

// beginExpansion leaves broker 3 out of the ISR, caught up, and the AlterPartition frame that matches held.
func beginExpansion(c *cluster.Cluster, topic *cluster.Topic, held func(memnet.Frame) bool) *memnet.Hold {
	topic.Write("a")
	c.Node(3).Terminate()
	topic.AwaitISR(1, 2)
	hold := c.Hold(held)
	c.Node(3).Start()
	c.AwaitHeld(hold)
	return hold
}

func TestTheHighWatermarkWaitsForAReplicaThatMayHaveBeenAdded(t *testing.T) {
	cluster.Run(t, cluster.Separate(quickLag), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 3, 2}, minISR2)
		expansion := beginExpansion(c, topic, cluster.Requests(kmsg.AlterPartition, 1, anyNode))
		stall(c, 3)
		write := topic.Offer(1, -1, "b")
		time.Sleep(20 * time.Second)
		if !write.Pending() {
			t.Error("the write was answered without the proposed member")
		}
		c.Hold(cluster.Replies(kmsg.AlterPartition, anyNode, 1))
		c.Hold(cluster.Requests(kmsg.LeaderAndISR, anyNode, 1))
		expansion.Release()
		topic.AwaitISR(abc...)
		c.Node(1).Kill()
		topic.AwaitLeader(3)
	})
}

func TestTheHighWatermarkWaitsForAReplicaThatMayNotHaveBeenDropped(t *testing.T) {
	cluster.Run(t, cluster.Separate(quickLag), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 3, 2}, minISR2)
		shrink := c.Hold(cluster.Requests(kmsg.AlterPartition, 1, anyNode))
		stall(c, 3)
		write := topic.Offer(1, -1, "b")
		c.AwaitHeld(shrink)
		time.Sleep(20 * time.Second)
		if !write.Pending() {
			t.Error("the write was answered without a member of the committed ISR")
		}
		c.Node(1).Kill()
		topic.AwaitLeader(3)
	})
}

func TestAnExpansionWhoseReplyIsLostStillHoldsTheHighWatermark(t *testing.T) {
	cluster.Run(t, cluster.Separate(quickLag), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 3, 2}, minISR2)
		reply := beginExpansion(c, topic, func(f memnet.Frame) bool {
			orders, _ := f.Request().(*kmsg.LeaderAndISRRequest)
			addsThree := orders != nil && f.Server == cluster.Host(1) &&
				len(orders.TopicStates) > 0 && len(orders.TopicStates[0].PartitionStates[0].ISR) == 3
			return addsThree || cluster.Replies(kmsg.AlterPartition, anyNode, 1)(f)
		})
		c.Hold(cluster.Requests(kmsg.LeaderAndISR, anyNode, 1))
		refused := c.Hold(cluster.Replies(kmsg.AlterPartition, anyNode, 1))
		stall(c, 3)
		reply.Drop()
		c.AwaitHeld(refused)
		refused.Release()

		write := topic.Offer(1, -1, "b")
		time.Sleep(time.Second)
		if !write.Pending() {
			t.Error("the write was answered without the member that the controller added")
		}
		c.Node(1).Kill()
		topic.AwaitLeader(3)
	})
}

func TestAReplicaCannotJoinBeforeItReachesTheNewLeadersEpoch(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		c.Node(3).Terminate()
		c.Hold(func(f memnet.Frame) bool {
			reply, ok := f.Response().(*kmsg.FetchResponse)
			return ok && f.Server == cluster.Host(1) && len(reply.Topics) > 0 && reply.Topics[0].Partitions[0].HighWatermark > 0
		})
		topic.Write("a")
		c.Node(1).Kill()
		topic.AwaitLeader(2)

		// Broker 2's high watermark is still 0, and so is broker 3's end.
		c.Hold(cluster.Replies(kmsg.Fetch, 2, 3))
		c.Node(3).Start()
		time.Sleep(time.Minute)
		if isr := topic.Partition().ISR; slices.Contains(isr, 3) {
			t.Errorf("an empty replica joined the ISR %v", isr)
		}
		if _, err := topic.ListOffset(2, -1); !errors.Is(err, kerr.OffsetNotAvailable) {
			t.Errorf("the latest offset retreated: %v", err)
		}
	})
}

func TestAWipedBrokerCannotJoinOnItsPredecessorsProgress(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		expansion := beginExpansion(c, topic, cluster.Requests(kmsg.AlterPartition, 1, anyNode))
		c.Hold(cluster.Replies(kmsg.Fetch, 1, 3))
		c.Node(3).Wipe()
		c.Node(3).Start()
		c.AwaitActive(3)

		verdict := make(chan int16, 100)
		c.Net.Observe(func(f memnet.Frame) {
			if reply, ok := f.Response().(*kmsg.AlterPartitionResponse); ok && len(reply.Topics) > 0 {
				verdict <- reply.Topics[0].Partitions[0].ErrorCode
			}
		})
		expansion.Release()
		if got := <-verdict; got != kerr.IneligibleReplica.Code || slices.Contains(topic.Partition().ISR, 3) {
			t.Errorf("the verdict was %d, and the ISR is %v", got, topic.Partition().ISR)
		}
	})
}

func TestTheLastReplicaStandingIsNotTrustedAfterAPowerCut(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		c.Node(3).Terminate()
		topic.Write("a", "b")
		c.Node(2).Terminate()
		topic.AwaitISR(1)
		c.Node(1).CutPower()
		c.Node(1).Start()
		c.Node(3).Start()
		time.Sleep(time.Minute)
		if p := topic.Partition(); p.Leader != -1 || !slices.Equal(p.ELR, []int32{2}) || len(topic.Stored(1)) > 0 {
			t.Fatalf("the partition is %+v, and broker 1 kept %q", p, topic.Stored(1))
		}
		c.Node(2).Start()
		topic.AwaitLeader(2)
		topic.Want("a", "b")
		if elr := topic.Partition().ELR; len(elr) > 0 {
			t.Errorf("the ELR is %v at min ISR", elr)
		}
	})
}

func TestAfterEveryNodeCrashesTheLongestLogLeads(t *testing.T) {
	for _, minISR := range []string{"1", "2", "3"} {
		t.Run("min ISR "+minISR, func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc, "min.insync.replicas="+minISR)
				single := c.CreateTopic("single", []int32{1}, "flush.messages=1")
				topic.Write("a", "b")
				single.Write("synced")
				c.Node(1).CutPower()
				c.Node(2).CutPower()
				c.Node(3).Kill()

				c.Node(1).Start()
				c.Node(2).Start()
				single.Want("synced")
				time.Sleep(time.Minute)
				topic.AwaitLeader(-1)
				c.Node(3).Start()
				topic.Want("a", "b")
				if !c.Logged("may be lost") {
					t.Error("nobody said that loss is possible")
				}
			})
		})
	}
}

func TestWithFlushMessagesOneAPowerCutEverywhereLosesNothing(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "log.flush.interval.messages=1"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a", "b", "c")
		for _, n := range c.Nodes() {
			n.CutPower()
			if got := topic.Stored(n.ID); len(got) != 3 {
				t.Errorf("broker %d had synced %q", n.ID, got)
			}
		}
	})
}

func TestAWriteThatWaitsAtADeposedLeaderFails(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		stall(c, 2)
		stall(c, 3)
		c.Node(1).IsolateFromNodes()
		doomed := topic.Offer(1, -1, "doomed")
		topic.AwaitLeader(2)
		c.Heal()
		topic.Write("a", "b")
		doomed.Want(kerr.NotLeaderForPartition)
		topic.AwaitStored(1, "a", "b")
	})
}

func TestARetryIsRecognisedAfterFailoverAndAfterTruncation(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		values := []string{"a", "b", "c", "d", "e", "f"}
		send := func(broker, sequence int32) *cluster.Write {
			return topic.OfferBatch(broker, -1, recordtest.Idempotent(1, 0, sequence, values[sequence]))
		}
		for sequence := range int32(5) {
			send(1, sequence).Want(nil)
		}
		c.Node(1).IsolateFromNodes()
		send(1, 5)
		topic.AwaitLeader(2)
		for sequence := range int32(5) {
			if got := send(2, sequence).Want(nil); int32(got) != sequence {
				t.Errorf("the retry of batch %d got offset %d", sequence, got)
			}
		}

		// Broker 1 cuts its copy of "f", and must not remember it as stored.
		topic.Write("other")
		c.Heal()
		topic.AwaitISR(abc...)
		c.Node(2).Terminate()
		topic.AwaitLeader(1)
		send(1, 5).Want(nil)
		topic.Want("a", "b", "c", "d", "e", "other", "f")
	})
}
