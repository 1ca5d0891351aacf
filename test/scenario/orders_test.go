package scenario

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/internal/vfs"
	"highwater/test/cluster"
	"highwater/test/memnet"
)

// sendCreate starts a creation whose reply the story does not wait for.
func sendCreate(t *testing.T, c *cluster.Cluster, via int32, request *kmsg.CreateTopicsRequest) <-chan error {
	result, address := make(chan error, 1), c.Node(via).Address()
	go func() {
		reply, err := c.Send(t.Context(), address, request)
		if err == nil {
			err = kerr.ErrorForCode(reply.(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode)
		}
		result <- err
	}()
	return result
}

func logDirs(t *testing.T, n *cluster.Node) (names []string) {
	entries, err := n.Disk.List(cluster.DataDir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range slices.DeleteFunc(entries, func(e vfs.Entry) bool { return !e.IsDir || !strings.Contains(e.Name, "-0") }) {
		names = append(names, entry.Name)
	}
	return names
}

func TestWhenCreateTopicsReturnsEveryBrokerKnowsAndTheLeaderTakesWrites(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{2})
		for _, n := range c.Nodes() {
			if n.Image().Topic("t") == nil {
				t.Errorf("node %d does not know the topic", n.ID)
			}
		}
		topic.Offer(2, -1, "a").Want(nil)
	})
}

func TestAnOrderThatArrivesAfterItsTopicWasRecreatedIsHarmless(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		var first sync.Once
		late := c.Hold(func(f memnet.Frame) (held bool) {
			if orders, ok := f.Request().(*kmsg.LeaderAndISRRequest); ok && f.Server == cluster.Host(1) && len(orders.TopicStates) > 0 {
				first.Do(func() { held = true })
			}
			return held
		})
		created := sendCreate(t, c, 2, cluster.CreateRequest("t", []int32{1}))
		c.AwaitHeld(late)
		t.Log("the first creation ended with", <-created)
		c.AwaitActive(1)
		c.Track("t").Delete()
		topic := c.CreateTopic("t", []int32{1})
		topic.Write("new")
		late.Release()
		time.Sleep(time.Second)
		topic.Want("new")
	})
}

func TestNothingIsAcknowledgedBeforeALeaderHasItsTopicsSettings(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		c.Node(2).Terminate()
		metadata := c.Hold(cluster.RaftTo(1))
		created := sendCreate(t, c, 3, cluster.CreateRequest("t", []int32{1, 2}, minISR2))
		topic := c.Track("t")
		time.Sleep(1500 * time.Millisecond)
		topic.Offer(1, -1, "early").Want(kerr.UnknownTopicOrPartition)
		metadata.Release()
		if err := <-created; err != nil {
			t.Fatal(err)
		}
		topic.Offer(1, -1, "alone").Want(kerr.NotEnoughReplicas)
	})
}

func TestOldRaftStateTakesNoRoleAndDeletesNothing(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		led := c.CreateTopic("led", abc)
		led.Write("a")
		c.Hold(cluster.RaftTo(1))
		old := c.Node(1).Raft.Clone()
		c.Heal()
		c.Node(1).Terminate()
		c.Node(1).Start()
		c.AwaitReady()
		live := c.CreateTopic("live", []int32{1})
		live.Write("kept")
		c.Node(1).Terminate()

		// A new controller does not know how much of the log the node once had.
		controller := c.Controller()
		controller.Terminate()
		controller.Start()
		c.Node(1).Raft = old
		metadata := c.Hold(cluster.RaftTo(1))
		c.Node(1).Start()
		write := led.Offer(1, 1, "as the old leader")
		time.Sleep(10 * time.Second)
		if c.Node(1).Image().Topic("live") != nil || !write.Pending() || c.Node(1).Metric("kafka_server_replicamanager_leadercount") > 0 {
			t.Error("the node acted on replayed state")
		}
		metadata.Release()
		live.Want("kept")
	})
}

func TestADeposedControllerDecidesNothing(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		old := c.Controller()
		survivor := old.ID%3 + 1
		topic := c.CreateTopic("t", []int32{old.ID, survivor, survivor%3 + 1}, minISR2)
		topic.Write("a")
		old.IsolateFromNodes()
		request := cluster.CreateRequest("contested", []int32{old.ID})
		request.TimeoutMillis = 5000
		created := sendCreate(t, c, old.ID, request)
		topic.AwaitLeader(survivor)
		if err := <-created; kafka.ErrorCode(err) != kerr.RequestTimedOut.Code || len(logDirs(t, old)) != 1 {
			t.Errorf("a proposal that never committed got %v, and the node holds %v", err, logDirs(t, old))
		}
		contested := c.CreateTopic("contested", []int32{survivor})
		old.Rejoin()
		c.AwaitReady()
		if got := old.Image().Topic("contested"); got.ID != contested.ID {
			t.Errorf("the old controller's decision applied: %+v", got)
		}
	})
}

func TestOrdersSurviveTheirControllerAndADeadBrokerDelaysNobody(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		c.Node(3).Isolate()
		old := c.Controller()
		c.Hold(cluster.Requests(kmsg.LeaderAndISR, old.ID, anyNode))
		sendCreate(t, c, 1, cluster.CreateRequest("t", []int32{1, 2}, minISR2))
		topic := c.Track("t")
		old.Kill()
		c.Controller()
		time.Sleep(100 * time.Millisecond)
		topic.Offer(1, -1, "a").Want(nil)
	})
}

func TestANodeCaughtUpBySnapshotLearnsOfDeletionsAndRecreations(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "highwater.metadata.snapshot.entries=10"), func(t *testing.T, c *cluster.Cluster) {
		gone, recreated := c.CreateTopic("gone", abc), c.CreateTopic("recreated", abc)
		recreated.Write("old", "older")
		c.Node(3).Kill()
		c.AwaitFenced(3)
		gone.Delete()
		recreated.Delete()
		recreated = c.CreateTopic("recreated", abc)
		recreated.Write("new")
		for range 30 {
			c.CreateTopic("churn", []int32{1}).Delete()
		}
		c.Node(3).Start()
		recreated.AwaitStored(3, "new")
		c.Await("the deleted logs to go", func() bool { return slices.Equal(logDirs(t, c.Node(3)), []string{"recreated-0"}) })
	})
}

func TestABrokerThatTakesNoOrdersLosesItsLeaderships(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		c.Hold(cluster.Requests(kmsg.LeaderAndISR, anyNode, 1))
		c.CreateTopic("other", []int32{2})
		topic.AwaitLeader(2)
	})
}

func TestFollowersFindALeaderThatReturnsAtANewAddress(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		c.Node(2).Terminate()
		topic.Write("a")
		c.Node(1).Terminate()
		c.Node(2).Start()
		c.AwaitActive(2)
		topic.AwaitLeader(-1)
		c.Node(1).Host = "elsewhere"
		c.Node(1).Start()
		topic.AwaitStored(2, "a")
	})
}

func TestALaggingNodeNeverNamesAnOlderLeaderEpoch(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		ask := &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic.Name}}}
		c.Node(1).Terminate()
		c.Await("broker 3 to hear", func() bool { return c.Node(3).Image().Topic("t").Partitions[0].Leader == 2 })
		told := cluster.Ask[*kmsg.MetadataResponse](c, 3, ask).Topics[0].Partitions[0].LeaderEpoch

		// A restarted node replays its log from the start, and may not know how far it was committed.
		c.Node(3).Kill()
		metadata := c.Hold(cluster.RaftTo(3))
		c.Node(3).Start()
		time.AfterFunc(10*time.Second, metadata.Release)
		start := time.Now()
		again := cluster.Ask[*kmsg.MetadataResponse](c, 3, ask).Topics[0].Partitions[0].LeaderEpoch
		if again < told || told == 0 || time.Since(start) < 10*time.Second {
			t.Errorf("epoch %d after %d, answered in %v", again, told, time.Since(start))
		}

		c.Hold(cluster.RaftTo(3))
		sendCreate(t, c, 2, cluster.CreateRequest("new", []int32{3, 2}))
		if _, err := c.Track("new").Offer(3, -1, "x").Result(); !kerr.IsRetriable(err) {
			t.Errorf("a lagging node answered %v", err)
		}
	})
}
