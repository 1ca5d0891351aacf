package scenario

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
)

func TestAStartThatEndsAtItsRegistrationMakesNoOldCopy(t *testing.T) {
	for name, stop := range map[string]func(*cluster.Node){"terminated": (*cluster.Node).Terminate, "killed": (*cluster.Node).Kill} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Separate(), func(_ *testing.T, c *cluster.Cluster) {
				topic, node := c.CreateTopic("t", abc), c.Node(1)
				topic.Write("a")
				c.Node(3).Kill()
				c.Node(2).Kill()
				topic.AwaitISR(1)
				time.Sleep(10 * time.Second)
				stop(node)

				for range 2 {
					epoch := c.Image().Broker(1).Epoch
					request := c.Hold(cluster.Requests(kmsg.BrokerRegistration, 1, c.Controller().ID))
					node.Start()
					c.AwaitHeld(request)
					entry, reply := c.Hold(cluster.RaftTo(1)), c.Hold(cluster.Replies(kmsg.BrokerRegistration, c.Controller().ID, 1))
					request.Release()
					c.Await("the registration", func() bool { return c.Image().Broker(1).Epoch > epoch })
					stop(node)
					entry.Release()
					reply.Release()
				}

				node.Start()
				topic.AwaitLeader(1) // without the replicas that are known to be behind
				topic.Want("a")
			})
		})
	}
}

func TestNoSeriesOfCrashesIsTakenForAnOldCopy(t *testing.T) {
	stops := []func(*cluster.Node){(*cluster.Node).Kill, (*cluster.Node).CutPower, (*cluster.Node).Terminate}
	for seed := range uint64(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
				random := rand.New(rand.NewPCG(seed, 0))
				topic := c.CreateTopic("t", abc, minISR2, "flush.messages=1")
				topic.Write("a")
				for range 20 {
					late := c.Hold(cluster.RaftTo(abc[random.IntN(3)]))
					victims := random.Perm(3)[random.IntN(3):]
					for _, i := range victims {
						stops[random.IntN(len(stops))](c.Node(abc[i]))
					}
					for _, i := range victims {
						c.Node(abc[i]).Start()
						time.Sleep(time.Millisecond << random.IntN(12))
					}
					late.Release()
					time.Sleep(time.Millisecond << random.IntN(10))
				}
				c.AwaitReady()
				topic.Want("a")
				for _, alarm := range []string{"Raft state is older", "old copy", "fails its checksum"} {
					if c.Logged(alarm) {
						t.Errorf("a node logged %q", alarm)
					}
				}
			})
		})
	}
}
