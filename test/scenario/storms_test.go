package scenario

import (
	"fmt"
	"testing"
	"time"

	"highwater/test/cluster"
	"highwater/test/memnet"
)

// wantCalm fails the test if the cluster has seen more fencings, or more
// elections after its first, than are allowed.
func wantCalm(t *testing.T, c *cluster.Cluster, fencings, elections int) {
	t.Helper()
	if c.Fencings() > fencings || c.Elections()-1 > elections {
		t.Errorf("%d fencings and %d elections, want at most %d and %d", c.Fencings(), c.Elections()-1, fencings, elections)
	}
}

func TestOneBrokenLinkSetsOffNoStorm(t *testing.T) {
	breaks := map[string]func(net *memnet.Network, a, b string){
		"both ways": (*memnet.Network).Cut,
		"outwards":  (*memnet.Network).CutOneWay,
		"inwards":   func(net *memnet.Network, a, b string) { net.CutOneWay(b, a) },
	}
	for name, link := range map[string]struct {
		shape    cluster.Shape
		ends     func(controller int32) (a, b int32)
		fencings int
	}{
		"controller and voting broker": {cluster.Combined(3), func(id int32) (a, b int32) { return id, allBut(id)[0] }, 1},
		"two followers":                {cluster.Combined(3), func(id int32) (a, b int32) { return allBut(id)[0], allBut(id)[1] }, 0},
		"controller and broker":        {cluster.Separate(), func(id int32) (a, b int32) { return id, 1 }, 1},
		"controller and voter":         {cluster.Separate(), func(id int32) (a, b int32) { return id, 7 + id%3 }, 0},
	} {
		for way, cut := range breaks {
			for _, reset := range []bool{false, true} {
				t.Run(fmt.Sprint(name, ", ", way, ", reset ", reset), func(t *testing.T) {
					cluster.Run(t, link.shape, func(t *testing.T, c *cluster.Cluster) {
						topic := c.CreateTopic("t", abc, minISR2)
						a, b := link.ends(c.Controller().ID)
						cut(c.Net, cluster.Host(a), cluster.Host(b))
						if reset {
							c.Net.Reset(cluster.Host(a), cluster.Host(b))
						}
						time.Sleep(20 * time.Second)
						c.Heal()
						c.AwaitReady()
						topic.Write("a")
						time.Sleep(5 * time.Second)
						wantCalm(t, c, link.fencings, 0)
					})
				})
			}
		}
	}
}

func TestConnectionsResetBetweenLiveNodesFenceAndElectNobody(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		c.Net.SetLatency(20 * time.Millisecond)
		for round := range 30 {
			for _, id := range abc {
				if c.Net.Reset(cluster.Host(id), cluster.Host(id%3+1)) == 0 && id == c.Controller().ID {
					t.Fatal("the controller had no connection to reset")
				}
			}
			time.Sleep(time.Duration(150+20*round) * time.Millisecond)
		}
		wantCalm(t, c, 0, 0)
	})
}

func TestAPausedControllerFencesNobodyWhenItResumes(t *testing.T) {
	for _, pause := range []time.Duration{700 * time.Millisecond, 1500 * time.Millisecond, 10 * time.Second} {
		t.Run(pause.String(), func(t *testing.T) {
			cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
				controller := c.Controller()
				controller.Pause()
				time.Sleep(pause)
				controller.Resume()
				time.Sleep(10 * time.Second)
				wantCalm(t, c, 0, 1)
			})
		})
	}
}

func TestStalledLogDisksFenceAndElectNobody(t *testing.T) {
	cluster.Run(t, cluster.Combined(3, "log.flush.interval.messages=1"), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", abc, minISR2)
		for _, n := range c.Nodes() {
			n.Disk.Freeze()
		}
		write := topic.Offer(1, -1, "a")
		time.Sleep(5 * time.Second)
		if !write.Pending() {
			t.Error("the write did not wait for the disks")
		}
		for _, n := range c.Nodes() {
			n.Disk.Thaw()
		}
		write.Want(nil)
		wantCalm(t, c, 0, 0)
	})
}
