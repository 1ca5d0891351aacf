package scenario

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/test/cluster"
	"highwater/test/memnet"
)

// latency makes every exchange between nodes count towards an outage.
const latency = 500 * time.Microsecond

// allBut returns the nodes 1 to 3 without id.
func allBut(id int32) []int32 {
	return slices.DeleteFunc(slices.Clone(abc), func(other int32) bool { return other == id })
}

// outage offers the survivors a write every millisecond, and returns how long
// it takes until one is acknowledged.
func outage(t *testing.T, topic *cluster.Topic, survivors []int32) time.Duration {
	t.Helper()
	began := time.Now()
	offers := map[int32]*cluster.Write{}
	for ; time.Since(began) < cluster.Patience; time.Sleep(time.Millisecond) {
		for _, id := range survivors {
			if offer := offers[id]; offer != nil {
				if offer.Pending() {
					continue
				}
				if _, err := offer.Result(); err == nil {
					return time.Since(began)
				}
			}
			offers[id] = topic.Offer(id, -1, "after")
		}
	}
	t.Fatal("no survivor took a write")
	return 0
}

func TestWritesResumeSoonAfterALeadersEnd(t *testing.T) {
	leaving := func(absence memnet.Absence) func(*cluster.Node) {
		return func(n *cluster.Node) { n.KillLeaving(absence) }
	}
	const ms = time.Millisecond
	for name, fault := range map[string]struct {
		strike      func(*cluster.Node)
		least, most time.Duration
	}{
		"SIGTERM":                   {(*cluster.Node).Terminate, 0, 25 * ms},
		"kill":                      {(*cluster.Node).Kill, 0, 40 * ms},
		"kill, address vanished":    {leaving(memnet.Vanished), 500 * ms, 550 * ms},
		"kill, address unreachable": {leaving(memnet.Unreachable), 500 * ms, 550 * ms},
		"kill, proxy silent":        {leaving(memnet.ProxyHangs), 500 * ms, 550 * ms},
		"kill, proxy closing":       {leaving(memnet.ProxyCloses), 500 * ms, 550 * ms},
		"SIGSTOP":                   {(*cluster.Node).Pause, 2500 * ms, 3300 * ms},
	} {
		for role, offset := range map[string]int32{"the controller": 0, "another": 1} {
			t.Run(fmt.Sprint(name, " to ", role), func(t *testing.T) {
				cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
					c.Net.SetLatency(latency)
					victim := c.Node((c.Controller().ID-1+offset)%3 + 1)
					survivors := allBut(victim.ID)
					topic := c.CreateTopic("t", append([]int32{victim.ID}, survivors...), minISR2)
					topic.Write("before")
					time.Sleep(1234 * ms)

					began := time.Now()
					fault.strike(victim)
					took := time.Since(began) + outage(t, topic, survivors)
					if t.Log(took); took < fault.least || took > fault.most {
						t.Errorf("writes resumed after %v, want %v to %v", took, fault.least, fault.most)
					}
					if victim.Paused() {
						victim.Resume()
					}
					time.Sleep(10 * time.Second)
					if c.Fencings() > 1 || c.Elections() > 2-int(offset) {
						t.Errorf("%d fencings and %d elections", c.Fencings(), c.Elections())
					}
				})
			})
		}
	}
}

func TestABrokerThatDiesWithTheControllerIsFencedAtOnce(t *testing.T) {
	for name, fault := range map[string]struct {
		absence memnet.Absence
		most    time.Duration
	}{"refused": {memnet.Refused, 40 * time.Millisecond}, "behind a proxy": {memnet.ProxyCloses, 1100 * time.Millisecond}} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
				c.Net.SetLatency(latency)
				topic := c.CreateTopic("t", abc, minISR2)
				c.Controller().KillLeaving(fault.absence)
				c.Node(1).KillLeaving(fault.absence)
				if took := outage(t, topic, allBut(1)); took > fault.most {
					t.Errorf("writes resumed after %v", took)
				}
			})
		})
	}
}

func TestTheLastWordsOfADeadControllerDelayNoElection(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		old := c.Controller()
		survivors := allBut(old.ID)
		topic := c.CreateTopic("t", append([]int32{old.ID}, survivors...), minISR2)
		time.Sleep(time.Second)
		heartbeats := c.Hold(func(f memnet.Frame) bool {
			return f.Client == old.Host && cluster.RaftTo(survivors[0])(f)
		})
		c.AwaitHeld(heartbeats)
		// The survivors cannot elect before the held heartbeat has arrived.
		c.Net.Cut(cluster.Host(survivors[0]), cluster.Host(survivors[1]))
		old.Kill()
		time.Sleep(time.Millisecond)
		heartbeats.Release()
		time.Sleep(time.Millisecond)
		c.Heal()
		if took := outage(t, topic, survivors); took > 100*time.Millisecond {
			t.Errorf("writes resumed after %v", took)
		}
	})
}

func TestABrokerThatRestartsAtOnceLosesItsPartitionsBeforeItRegisters(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		c.Hold(cluster.RaftTo(1))
		c.Hold(cluster.Requests(kmsg.BrokerRegistration, 1, cluster.AnyNode))
		c.Node(1).KillLeaving(memnet.ProxyHangs)
		c.Node(1).Start()
		if took := outage(t, topic, allBut(1)); took > 40*time.Millisecond {
			t.Errorf("writes resumed after %v", took)
		}
	})
}
