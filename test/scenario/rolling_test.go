package scenario

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/kafka"
	"highwater/test/cluster"
	"highwater/test/memnet"
)

// plainProducer has franz-go's defaults, without the indulgence that c.Client adds.
func plainProducer(t *testing.T, c *cluster.Cluster, topic *cluster.Topic, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(c.Node(1).Address(), c.Node(2).Address(), c.Node(3).Address()),
		kgo.Dialer(c.Net.Host("producer").DialContext), kgo.DefaultProduceTopic(topic.Name))...)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestAClientThatConnectsAsANodeStopsFailsNoSend(t *testing.T) {
	for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata} {
		t.Run(key.Name(), func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", abc, minISR2)
				client := plainProducer(t, c, topic, kgo.ProducerLinger(time.Second))
				defer client.Close()
				if err := client.ProduceSync(t.Context(), kgo.StringRecord("a")).FirstErr(); err != nil {
					t.Fatal(err)
				}
				time.Sleep(2 * time.Minute) // The client closes its idle connections.

				var server atomic.Value
				first := c.Hold(func(f memnet.Frame) bool {
					return f.Client == "producer" && f.Key == key.Int16() && server.CompareAndSwap(nil, f.Server)
				})
				outcome := make(chan error, 1)
				client.Produce(t.Context(), kgo.StringRecord("b"), func(_ *kgo.Record, err error) { outcome <- err })
				client.ForceMetadataRefresh()
				c.AwaitHeld(first)
				time.AfterFunc(10*time.Millisecond, first.Release)
				for _, n := range c.Nodes() {
					if n.Host == server.Load() {
						n.Terminate()
					}
				}
				if err := <-outcome; err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestARollingRestartThatWaitsForReadinessFailsNoSend(t *testing.T) {
	for name, shape := range map[string]cluster.Shape{"combined": cluster.Combined(3), "separate": cluster.Separate()} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				c.Net.SetLatency(latency)
				topic := c.CreateTopic("t", abc, minISR2)
				client := plainProducer(t, c, topic)
				defer client.Close()

				var sent []string
				var sending sync.WaitGroup
				ctx, stop := context.WithCancel(t.Context())
				defer stop()
				sending.Go(func() {
					for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
						sent = append(sent, strconv.Itoa(len(sent)))
						client.Produce(t.Context(), kgo.StringRecord(sent[len(sent)-1]), func(r *kgo.Record, err error) {
							if err != nil {
								t.Errorf("record %s: %v", r.Value, err)
							}
						})
					}
				})
				time.Sleep(time.Second)
				for _, n := range slices.Concat(c.Nodes(), c.Nodes()) {
					n.Terminate()
					if p := topic.Partition(); p.Leader == kafka.NoNode || len(p.ISR) < 2 {
						t.Errorf("without node %d the partition takes no writes: %+v", n.ID, p)
					}
					time.Sleep(300 * time.Millisecond)
					n.Start()
					c.Await("the restarted node alone to be ready", func() bool { return n.Ready() == nil })
				}
				stop()
				sending.Wait()
				if err := client.Flush(t.Context()); err != nil {
					t.Fatal(err)
				}
				topic.Want(sent...)
				if c.Fencings() > 0 {
					t.Error("a broker was fenced instead of handing over")
				}
			})
		})
	}
}

func TestANodeIsNotReadyOnWordFromBeforeAPartitionHealed(t *testing.T) {
	for name, id := range map[string]func(controller int32) int32{
		"a broker":     func(int32) int32 { return 1 },
		"a controller": func(controller int32) int32 { return 7 + controller%3 },
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
				n := c.Node(id(c.Controller().ID))
				time.Sleep(time.Second)
				early := c.Hold(cluster.RaftTo(n.ID))
				c.AwaitHeld(early)
				later := c.Hold(cluster.RaftTo(n.ID))
				n.Isolate()
				early.Release() // Its heartbeat now waits for the partition's end.
				cluster.Ask[*kmsg.CreateTopicsResponse](c, 2, cluster.CreateRequest("t", []int32{2}))
				time.Sleep(10 * time.Second)

				n.Rejoin()
				c.Await("the old heartbeat", func() bool { return n.Quorum().Leader != kafka.NoNode })
				if n.Image().Topic("t") != nil {
					t.Fatal("the node has caught up already")
				}
				if n.Ready() == nil {
					t.Error("ready, though it is behind")
				}
				later.Release()
				c.AwaitReady()
			})
		})
	}
}
