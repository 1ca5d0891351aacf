package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect"
	"highwater/test/cluster"
)

func TestStatusNamesAFailedDisk(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		topic, e := c.CreateTopic("t", abc), examine(t, c, 1)
		c.AwaitPlacements()
		breakFrailDisk(c.Node(3))
		topic.Write("a")
		topic.AwaitISR(1, 2)
		e.wantProblems("warning: Directory /data on node 3 has failed…replace the disk", "warning: 1 partition…its directory has failed")
		wantReplica(t, e.explain("t").Replicas[2], inspect.Lost, 0, 1, "its directory has failed")
		restartRepaired(c, c.Node(3))
	})
}

func TestStatusNamesAHungDisk(t *testing.T) {
	cluster.Run(t, withFrailDisks(), func(t *testing.T, c *cluster.Cluster) {
		topic, e := c.CreateTopic("t", abc), examine(t, c, 3)
		topic.Write("a")
		_, answer := hang(c.Node(3), frailDir)
		defer answer()
		topic.Write("b")
		c.Await("the report", func() bool { return topic.Partition().Unfit[3] != 0 })
		e.wantProblems("warning: Directory /data on node 3 is on a disk that does not answer", "warning: 1 partition…The disk of node 3 does not answer")
		wantPhrases(t, e.explain("t").Replicas[2].Why, "does not answer")
	})
}

func TestStatusNamesAFullDisk(t *testing.T) {
	cluster.Run(t, cluster.OneController(withReserve), func(t *testing.T, c *cluster.Cluster) {
		shared, alone, node := c.CreateTopic("shared", abc), c.CreateTopic("alone", []int32{3}), c.Node(3)
		shrinkVolumes(c, 3)
		leaveFree(t, node, smallReserve/2)
		awaitFull(c, node, 1)
		shared.AwaitISR(1, 2)
		c.Await("the report", func() bool { return alone.Partition().Unfit[3] != 0 })
		examine(t, c, 1).wantProblems("critical: 1 partition is out of room…Writes are refused",
			"warning: Directory /data on node 3 is full…Make room on node 3", "warning: 1 partition is under-replicated. The disk of node 3 is full")
		removeDirectory(t, node, hog)
	})
}

func TestExplainSaysThatAReplicaIsUnderRepair(t *testing.T) {
	cluster.Run(t, cluster.OneController(slowRepairs), func(t *testing.T, c *cluster.Cluster) {
		r, e := newRotting(t, c, abc, throttledFollowers), examine(t, c, 1)
		r.pad(1200)
		r.restartWith(3, 4, empty)
		r.awaitUnderRepair(3)
		time.Sleep(5 * time.Second)
		e.wantProblems("warning: 1 partition is damaged…node 3…under repair")
		if got := e.explain(r.Name).Replicas[2]; got.Lag <= 0 || !says(got.Why, "under repair") {
			t.Errorf("the replica is %+v", got)
		}
		r.awaitRepaired(3)
	})
}

func TestAThrottledReassignmentIsANotice(t *testing.T) {
	for side, at := range map[string]int{"leader": 1, "follower": 3} {
		t.Run(side, func(t *testing.T) {
			cluster.Run(t, cluster.OneController(fmt.Sprint(side, ".replication.throttled.rate=", 50*kibibyte)), func(t *testing.T, c *cluster.Cluster) {
				topic, e := c.CreateTopic("t", []int32{1, 2}, side+".replication.throttled.replicas=*"), examine(t, c, 1)
				fill(topic, 1000)
				topic.Reassign(1, 3)
				time.Sleep(5 * time.Second)
				e.wantProblems(fmt.Sprintf("notice: 1 partition is being moved…throttled to 50.0 KiB/s…raise %s.replication.throttled.rate on node %d", side, at))
				if got := e.explain("t").Replicas[1]; got.Role != inspect.Adding || got.End <= 0 || got.Lag <= 0 {
					t.Errorf("the new replica is %+v", got)
				}
				topic.AwaitReplicas(1, 3)
			})
		})
	}
}

func TestExplainSaysThatALiveFollowerDoesNotFetch(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		topic, e := c.CreateTopic("t", abc), examine(t, c, 2)
		topic.Write("a")
		time.Sleep(time.Minute)
		c.AwaitHeld(c.Hold(cluster.Requests(kmsg.Fetch, 3, 1)))
		topic.Offer(1, 1, "b").Want(nil)
		e.wantProblems() // To be a moment behind, after a long lull, is nothing.
		time.Sleep(5 * time.Second)
		e.wantProblems("warning: 1 partition…Node 3 runs, but does not fetch from node 1…wait until the ISR drops node 3")
		topic.AwaitISR(1, 2)
		wantReplica(t, e.explain("t").Replicas[2], inspect.OutOfSync, 1, 1, "has not fetched from the leader for")
	})
}

func TestClientsAreListedWithTheirRates(t *testing.T) {
	cluster.Run(t, cluster.OneController(), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", []int32{2, 1})
		const name = "<b>\x1b[2Jwriter"
		client := c.Client(kgo.ClientID(name), kgo.SoftwareNameAndVersion("mill", "1.2"), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()))
		write := func(records int) {
			for range records {
				time.Sleep(100 * time.Millisecond)
				if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: make([]byte, 10_000)}).FirstErr(); err != nil {
					t.Error(err)
				}
			}
		}
		write(50)
		done := make(chan struct{})
		go func() { defer close(done); write(30) }()
		c.Node(3).Pause()
		list := func(withNodes bool) *inspect.Clients {
			clients, err := examine(t, c, 1).Clients(t.Context(), 2*time.Second, withNodes)
			if err != nil {
				t.Fatal(err)
			}
			return clients
		}
		clients := list(false)
		<-done
		if len(clients.Problems) != 1 || clients.Problems[0].Subject != "node 3" {
			t.Errorf("the problems are %+v", clients.Problems)
		}
		busiest := slices.MaxFunc(clients.Connections, func(a, b inspect.Connection) int { return int(a.BytesIn - b.BytesIn) })
		if b := busiest; b.Node != 2 || b.SoftwareName != "mill" || b.SoftwareVersion != "1.2" || b.Principal != "User:ANONYMOUS" || b.Listener == "" || b.Address == "" ||
			b.RequestsPerSecond < 9 || b.RequestsPerSecond > 11 || b.BytesInPerSecond < 90_000 || b.BytesInPerSecond > 110_000 ||
			b.BytesOutPerSecond < 200 || b.BytesOutPerSecond > 2000 || b.AgeSeconds < 6 || b.Requests < 65 {
			t.Errorf("the busiest connection is %+v", b)
		}
		if slices.ContainsFunc(clients.Connections, func(c inspect.Connection) bool { return c.ClientID != name }) {
			t.Errorf("not only the client's connections are listed: %+v", clients.Connections)
		}

		client.Close()
		all := list(true).Connections
		if slices.ContainsFunc(all, func(c inspect.Connection) bool { return !c.Internal }) ||
			!slices.ContainsFunc(all, func(c inspect.Connection) bool {
				return strings.Contains(c.ClientID, "fetch") && c.RequestsPerSecond > 0
			}) {
			t.Errorf("with the client gone, the connections are %+v", all)
		}
	})
}
