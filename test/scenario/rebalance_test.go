package scenario

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/internal/metadata"
	"highwater/internal/rebalance"
	"highwater/internal/topicconfig"
	"highwater/test/cluster"
)

// runRebalance interrupts the command after limit, and returns all that it said.
func runRebalance(t *testing.T, c *cluster.Cluster, limit time.Duration, o rebalance.Options) string {
	ctx, interrupt := context.WithTimeout(t.Context(), limit)
	defer interrupt()
	var out strings.Builder
	o.Out = &out
	if err := rebalance.Run(ctx, c.Client(), o); err != nil {
		fmt.Fprintln(&out, "failed:", err)
	}
	t.Log("\n" + out.String())
	return out.String()
}

func wantSaid(t *testing.T, said string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			t.Fatalf("the command did not say %q", phrase)
		}
	}
}

// dynamicSettings returns all that is set on the brokers and the topics.
func dynamicSettings(t *testing.T, c *cluster.Cluster, topics ...string) map[string]string {
	set := map[string]string{}
	for _, id := range abc {
		for key, value := range c.Image().Config(metadata.OneBroker(id)) {
			set[fmt.Sprint(id, " ", key)] = value
		}
	}
	described, err := kadm.NewClient(c.Client()).DescribeTopicConfigs(t.Context(), topics...)
	if err != nil {
		t.Fatal(err)
	}
	for _, topic := range described {
		for _, config := range topic.Configs {
			if strings.Contains(config.Key, "throttled") && config.MaybeValue() != "" {
				set[topic.Name+" "+config.Key] = config.MaybeValue()
			}
		}
	}
	return set
}

func TestRebalanceEvensOutUnderItsThrottleAndRemovesIt(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		names := []string{"a", "b", "c"}
		var topics []*cluster.Topic
		for i, name := range names {
			topics = append(topics, c.CreateTopic(name, []int32{1, 2}))
			fill(topics[i], 1024)
		}
		o := rebalance.Options{Throttle: 100 * kibibyte}
		c.AwaitPlacements()
		before := c.Image().Index
		wantSaid(t, runRebalance(t, c, time.Minute, o), "3 -> 2", "0 -> 2", "add --execute")
		if c.Image().Index != before {
			t.Error("a plan changed the cluster")
		}

		o.Execute = true
		start := time.Now()
		wantSaid(t, runRebalance(t, c, time.Minute, o), "100%", "Done.")
		if took := time.Since(start); took < 17*time.Second || took > 25*time.Second {
			t.Errorf("copying 2 MiB took %v", took)
		}
		var leaders []int32
		for _, topic := range topics {
			leaders = append(leaders, topic.Partition().Leader)
		}
		if slices.Sort(leaders); !slices.Equal(leaders, abc) {
			t.Errorf("the leaders are %v", leaders)
		}
		if left := dynamicSettings(t, c, names...); len(left) > 0 {
			t.Errorf("%v is left", left)
		}
		wantSaid(t, runRebalance(t, c, time.Minute, o), "Nothing to move.")
	})
}

func TestAnInterruptedDrainContinuesAndKeepsTheOperatorsThrottles(t *testing.T) {
	for said, wait := range map[string]time.Duration{"Already moving": 0, "Nothing to move": time.Minute} {
		t.Run(said, func(t *testing.T) {
			cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", []int32{1, 2}, "leader.replication.throttled.replicas=0:1")
				fill(topic, 2048)
				rate := []kadm.AlterConfig{{Name: topicconfig.LeaderRateKey, Value: new("5000000")}}
				if _, err := kadm.NewClient(c.Client()).AlterBrokerConfigs(t.Context(), rate, 1); err != nil {
					t.Fatal(err)
				}
				operators := dynamicSettings(t, c, "t")

				o := rebalance.Options{Goal: rebalance.Goal{Drain: new(int32(1))}, Execute: true, Throttle: 100 * kibibyte}
				wantSaid(t, runRebalance(t, c, 5*time.Second, o), "failed: interrupted; the cluster goes on moving 1 partition, throttled")
				time.Sleep(wait)
				wantSaid(t, runRebalance(t, c, time.Minute, o), said, "broker 1 holds no replicas")
				topic.AwaitISR(2, 3)
				if left := dynamicSettings(t, c, "t"); len(left) != 2 || !maps.Equal(left, operators) {
					t.Errorf("the settings were %v, and are %v", operators, left)
				}
			})
		})
	}
}

func TestRebalanceRaisesTheFactorOfInternalTopicsToo(t *testing.T) {
	cluster.Run(t, cluster.OneController("offsets.topic.replication.factor=1", "offsets.topic.num.partitions=4"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1})
		topic.Write("kept")
		kadm.NewClient(c.Client()).FindGroupCoordinators(t.Context(), "group")
		offsets := c.Watch("__consumer_offsets")

		o := rebalance.Options{Goal: rebalance.Goal{Factor: 2}, Topics: []string{"t"}, Execute: true}
		wantSaid(t, runRebalance(t, c, time.Minute, o), "1 partition to change", "Done.")
		o.Factor, o.Topics = 3, nil
		wantSaid(t, runRebalance(t, c, time.Minute, o), "5 partitions to change", "Done.")
		topic.AwaitISR(abc...)
		offsets.AwaitISR(abc...)
	})
}

func TestADrainOutlastsTheController(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		fill(topic, 2048)
		time.AfterFunc(5*time.Second, c.Controller().Kill)
		o := rebalance.Options{Goal: rebalance.Goal{Drain: new(int32(1))}, Execute: true, Throttle: 100 * kibibyte}
		wantSaid(t, runRebalance(t, c, time.Minute, o), "broker 1 holds no replicas")
		topic.AwaitISR(2, 3)
	})
}

func TestADrainGivesUpOnADeadTargetWhichCanBeDrainedInTurn(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2})
		fill(topic, 2048)
		time.AfterFunc(5*time.Second, c.Node(3).Kill)
		o := rebalance.Options{Goal: rebalance.Goal{Drain: new(int32(1))}, Execute: true, Throttle: 100 * kibibyte}
		wantSaid(t, runRebalance(t, c, 10*time.Minute, o), "failed: t-0 has come no nearer", "goes on moving 1 partition")
		o.Drain = new(int32(3))
		wantSaid(t, runRebalance(t, c, time.Minute, o), "broker 3 holds no replicas")
		topic.AwaitISR(1, 2)
	})
}

func TestRebalanceRefusesWhatCannotBeDoneAndChangesNothing(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", []int32{1, 2})
		c.Node(3).Kill()
		c.AwaitFenced(3)
		before := c.Image().Index
		for said, o := range map[string]rebalance.Options{
			"failed: there is no broker 4; name one of 1,2,3":       {Goal: rebalance.Goal{Drain: new(int32(4))}},
			"failed: draining broker 1 would leave too few brokers": {Goal: rebalance.Goal{Drain: new(int32(1))}},
			"failed: a replication factor of 3 needs":               {Goal: rebalance.Goal{Factor: 3}},
			`failed: there is no topic "u"`:                         {Topics: []string{"t", "u"}},
			"Broker 3 is down":                                      {},
		} {
			o.Execute, o.Throttle = true, 100*kibibyte
			wantSaid(t, runRebalance(t, c, time.Minute, o), said)
		}
		if c.Image().Index != before {
			t.Error("the cluster changed")
		}
	})
}
