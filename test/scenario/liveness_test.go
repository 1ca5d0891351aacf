package scenario

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/memnet"
)

func TestTheISRHoldsStillUnderTinyWritesAndWhenIdle(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "replica.lag.time.max.ms=1000"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		for range 300 {
			topic.Offer(1, 1, "x").Want(nil)
			time.Sleep(10 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		if p := topic.Partition(); p.PartitionEpoch != 0 {
			t.Errorf("the ISR changed: %+v", p.History)
		}
	})
}

func TestABrokerCutOffPastItsSessionRecoversUnaided(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		start := time.Now()
		c.Node(1).Isolate()
		topic.AwaitLeader(2)
		if took := time.Since(start); took < 2*time.Second || took > 4*time.Second {
			t.Errorf("a silent broker lost its partitions after %v", took)
		}
		topic.Write("a")
		c.Node(1).Rejoin()
		topic.AwaitISR(abc...)
	})
}

func TestALiveTwinIsRefusedButACrashedBrokerReturnsAtOnce(t *testing.T) {
	cluster.Run(t, cluster.Separate("broker.session.timeout.ms=60000"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		epoch := c.Image().Broker(1).Epoch
		twin := c.NewNode(1, "twin")
		twin.Start()
		select {
		case err := <-twin.Failed():
			if !strings.Contains(err.Error(), "node.id 1") {
				t.Errorf("the twin failed with %v", err)
			}
		case <-time.After(cluster.Patience):
			t.Error("the twin was not refused")
		}
		twin.Kill()
		if c.Image().Broker(1).Epoch != epoch || topic.Partition().Leader != 1 {
			t.Error("the twin displaced the live broker")
		}

		start := time.Now()
		c.Node(1).Kill()
		c.Node(1).Start()
		c.AwaitReady()
		if took := time.Since(start); took > 2*time.Second || topic.Partition().LeaderEpoch == 0 {
			t.Errorf("back after %v, at leader epoch %d", took, topic.Partition().LeaderEpoch)
		}
	})
}

func TestANewControllerFencesOnlyTheDead(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		old := c.Controller()
		others := slices.DeleteFunc(slices.Clone(abc), func(id int32) bool { return id == old.ID })
		topic := c.CreateTopic("t", others)
		old.Kill()
		c.AwaitFenced(old.ID)
		time.Sleep(time.Minute)
		if p := topic.Partition(); p.PartitionEpoch != 0 {
			t.Errorf("the survivors were disturbed: %+v", p.History)
		}
	})
}

func TestAFetcherServesManyPartitionsAndStopsWhenIdle(t *testing.T) {
	cluster.Run(t, cluster.Separate("num.replica.fetchers=2"), func(t *testing.T, c *cluster.Cluster) {
		var topics []*cluster.Topic
		for i := range 12 {
			topics = append(topics, c.CreateTopic(fmt.Sprint("t", i), []int32{1, 2}))
		}
		fetchers := make(chan string, 1000)
		c.Net.Observe(func(f memnet.Frame) {
			if cluster.Requests(kmsg.Fetch, 2, 1)(f) {
				fetchers <- f.ClientID
			}
		})
		active := func() map[string]bool {
			time.Sleep(time.Second)
			for len(fetchers) > 0 {
				<-fetchers
			}
			time.Sleep(time.Second)
			seen := map[string]bool{}
			for len(fetchers) > 0 {
				seen[<-fetchers] = true
			}
			return seen
		}
		if got := active(); len(got) != 2 {
			t.Errorf("twelve partitions have the fetchers %v", got)
		}
		for _, topic := range topics {
			topic.Delete()
		}
		if got := active(); len(got) > 0 {
			t.Errorf("with no partitions, %v still fetch", got)
		}
	})
}

func TestSIGTERMHandsOverAtOnceAndEndsInTimeWithoutAQuorum(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		topic.Write("a")
		start := time.Now()
		c.Node(1).Terminate()
		topic.Offer(2, -1, "b").Want(nil)
		if took := time.Since(start); took > 100*time.Millisecond {
			t.Errorf("writes resumed after %v", took)
		}

		c.Node(3).Isolate()
		c.Node(2).Terminate()
		if took := time.Since(start); took > 25*time.Second {
			t.Errorf("stopping took %v", took)
		}
		if _, err := c.Node(2).Disk.PowerCut().Stat(cluster.DataDir + "/.kafka_cleanshutdown"); err != nil {
			t.Errorf("the stop was not clean: %v", err)
		}
	})
}

func TestANodeIsNotReadyUntilItHasRejoinedItsISRs(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc)
		c.Node(3).Terminate()
		topic.Write("a")
		fetches := c.Hold(cluster.Requests(kmsg.Fetch, 3, anyNode))
		c.Node(3).Start()
		c.AwaitActive(3)
		time.Sleep(10 * time.Second)
		if c.Node(3).Ready() == nil {
			t.Error("ready while out of sync")
		}
		fetches.Release()
		c.AwaitReady()
	})
}

func TestARealProducerLosesAndRepeatsNothingThroughRandomFaults(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			shape := cluster.Combined(int32(3+seed%2*2), quickLag, "log.flush.interval.messages=1")
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc, minISR2)
				client := c.Client(kgo.DefaultProduceTopic(topic.Name), kgo.ProducerLinger(0), kgo.UnknownTopicRetries(-1))
				var want []string
				random := rand.New(rand.NewPCG(seed, 0))
				for range 60 {
					for range 3 {
						offset := int64(len(want))
						want = append(want, strconv.Itoa(len(want)))
						client.Produce(t.Context(), kgo.StringRecord(want[offset]), func(r *kgo.Record, err error) {
							if err != nil || r.Offset != offset {
								t.Errorf("record %d was acknowledged at %d: %v", offset, r.Offset, err)
							}
						})
					}
					disturb(c, random)
					time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
				}
				c.Heal()
				for _, n := range c.Nodes() {
					if !n.Running() {
						n.Start()
					}
				}
				ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
				defer cancel()
				if err := client.Flush(ctx); err != nil {
					t.Fatal(err)
				}
				if got := topic.Read(); !slices.Equal(got, want) {
					t.Errorf("the topic holds %s", strings.Join(got, " "))
				}
			})
		})
	}
}

func disturb(c *cluster.Cluster, random *rand.Rand) {
	nodes := c.Nodes()
	n, other := nodes[random.IntN(len(nodes))], nodes[random.IntN(len(nodes))]
	switch roll := random.IntN(12); {
	case !n.Running():
		n.Start()
	case roll == 0:
		n.Kill()
	case roll == 1:
		n.CutPower()
	case roll == 2:
		n.Terminate()
	case roll == 3:
		n.IsolateFromNodes()
	case roll == 4 && n != other:
		c.Net.CutOneWay(n.Host, other.Host)
	case roll > 8:
		c.Heal()
	}
}
