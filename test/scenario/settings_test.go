package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

// sendSetting sets "key=value" on a topic, or for "" on the whole cluster, and does not wait.
func sendSetting(t *testing.T, c *cluster.Cluster, via int32, topic, setting string) <-chan error {
	key, value, _ := strings.Cut(setting, "=")
	resource := kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	}
	if topic == "" {
		resource.ResourceType = kmsg.ConfigResourceTypeBroker
	}
	request := &kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
	result, address := make(chan error, 1), c.Node(via).Address()
	go func() {
		reply, err := c.Send(t.Context(), address, request)
		if err == nil {
			err = kerr.ErrorForCode(reply.(*kmsg.IncrementalAlterConfigsResponse).Resources[0].ErrorCode)
		}
		result <- err
	}()
	return result
}

func changeSetting(t *testing.T, c *cluster.Cluster, via int32, topic, setting string) {
	t.Helper()
	if err := <-sendSetting(t, c, via, topic, setting); err != nil {
		t.Fatalf("setting %s: %v", setting, err)
	}
}

// onTopicAndCluster runs a story for a setting of topic t, and for the cluster's default.
func onTopicAndCluster(t *testing.T, shape cluster.Shape, story func(t *testing.T, c *cluster.Cluster, where string)) {
	for name, where := range map[string]string{"on the topic": "t", "on the cluster": ""} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) { story(t, c, where) })
		})
	}
}

func TestALeaderThatHasNotHeardOfARaisedMinISRCannotPassTheELR(t *testing.T) {
	// Long timeouts keep the leader unfenced, and able to reach the controller, while it hears no news.
	shape := cluster.Separate(quickLag, "broker.session.timeout.ms=20000", "controller.quorum.election.timeout.ms=20000")
	onTopicAndCluster(t, shape, func(t *testing.T, c *cluster.Cluster, where string) {
		topic := c.CreateTopic("t", []int32{1, 2})
		topic.Write("a")
		news := c.Hold(cluster.RaftTo(1))
		raised := sendSetting(t, c, 3, where, minISR2)
		stall(c, 2)
		write := topic.Offer(1, -1, "b")
		time.Sleep(10 * time.Second)
		if p := topic.Partition(); len(p.ISR) != 2 || !write.Pending() || len(raised) > 0 {
			t.Fatalf("the leader acted on the old min ISR, or the change returned early: %+v", p)
		}

		news.Release()
		if err := <-raised; err != nil {
			t.Fatal(err)
		}
		topic.AwaitISR(1)
		topic.Offer(1, -1, "refused").Want(kerr.NotEnoughReplicas)
		if elr, shown := topic.Partition().ELR, topic.ReadFrom(1); !slices.Equal(elr, []int32{2}) || !slices.Equal(shown, []string{"a"}) {
			t.Errorf("the ELR is %v, and consumers see %q", elr, shown)
		}
		c.Node(1).Kill()
		topic.AwaitLeader(2)
		topic.Want("a")
	})
}

func TestLoweringMinISRClearsTheELRBeforeTheHighWatermarkMoves(t *testing.T) {
	onTopicAndCluster(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster, where string) {
		topic := c.CreateTopic("t", []int32{1, 2})
		changeSetting(t, c, 3, where, minISR2)
		topic.Write("a")
		c.Node(2).Terminate()
		topic.Offer(1, 1, "waiting").Want(nil)
		before := topic.Partition()

		changeSetting(t, c, 3, where, "min.insync.replicas=1")
		if after := topic.Partition(); len(before.ELR) != 1 || len(after.ELR) != 0 || after.PartitionEpoch <= before.PartitionEpoch {
			t.Fatalf("the partition went from %+v to %+v", before, after)
		}
		topic.Want("a", "waiting")

		c.Node(1).Kill()
		c.Node(2).Start()
		time.Sleep(time.Minute)
		topic.AwaitLeader(-1)
		c.Node(1).Start()
		topic.Want("a", "waiting")
	})
}

func TestAllowingUncleanElectionsElectsAtOnce(t *testing.T) {
	onTopicAndCluster(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster, where string) {
		topic := c.CreateTopic("t", []int32{1, 2})
		topic.Write("shared")
		c.Node(2).Terminate()
		topic.Write("only on 1")
		c.Node(1).Kill()
		c.Node(2).Start()
		c.AwaitActive(2)
		topic.AwaitLeader(-1)

		topic.AllowLoss()
		changeSetting(t, c, 3, where, "unclean.leader.election.enable=true")
		topic.Offer(2, -1, "after").Want(nil)
		topic.Want("shared", "after")
	})
}

func TestChangedSettingsOutliveEveryNode(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "highwater.metadata.snapshot.entries=1"), func(t *testing.T, c *cluster.Cluster) {
		own, inheriting := c.CreateTopic("own", []int32{1}), c.CreateTopic("inheriting", []int32{1})
		changeSetting(t, c, 2, "", "message.max.bytes=200")
		changeSetting(t, c, 2, "own", "max.message.bytes=2000")
		for _, n := range c.Nodes() {
			n.CutPower()
		}
		for _, n := range c.Nodes() {
			n.Start()
		}
		large := strings.Repeat("x", 1000)
		own.Write(large)
		inheriting.Write("small")
		inheriting.Offer(1, -1, large).Want(kerr.MessageTooLarge)
	})
}
