package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"highwater/test/cluster"
)

const kibibyte = 1 << 10

// fill writes that many KiB, in batches of 16.
func fill(topic *cluster.Topic, kibibytes int) {
	for range kibibytes / 16 {
		topic.Write(strings.Repeat("x", 16*kibibyte))
	}
}

func wantAbout(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got < want*85/100 || got > want*115/100 {
		t.Errorf("%s took %v, want about %v", what, got, want)
	}
}

func TestAReplicationThrottleSlowsOnlyReplicasThatAreOutOfSync(t *testing.T) {
	for _, side := range []string{"leader", "follower"} {
		t.Run(side, func(t *testing.T) {
			shape := cluster.Separate(fmt.Sprint(side, ".replication.throttled.rate=", 100*kibibyte))
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				listed := side + ".replication.throttled.replicas=*"
				first, second := c.CreateTopic("first", abc, listed), c.CreateTopic("second", abc, listed)
				free := c.CreateTopic("free", abc, side+".replication.throttled.replicas=0:2")
				c.Node(3).Terminate()
				start := time.Now()
				for _, topic := range []*cluster.Topic{first, second, free} {
					fill(topic, 1000)
				}
				if took := time.Since(start); took > time.Second {
					t.Errorf("writes to in-sync replicas took %v", took)
				}

				start = time.Now()
				c.Node(3).Start()
				free.AwaitISR(abc...)
				free.Write("not behind the throttled ones")
				if took := time.Since(start); took > 2*time.Second {
					t.Errorf("a replica that is not listed took %v", took)
				}
				first.AwaitISR(abc...)
				second.AwaitISR(abc...)
				wantAbout(t, "catching up 2000 KiB", time.Since(start), 20*time.Second)
			})
		})
	}
}
