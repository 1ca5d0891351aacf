package scenario

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"highwater/internal/inspect"
	"highwater/internal/peer"
	"highwater/test/cluster"
)

// examiner asks as the commands do, and allows each answer a few seconds.
type examiner struct {
	*inspect.Inspector
	t *testing.T
}

func examine(t *testing.T, c *cluster.Cluster, bootstrap ...int32) examiner {
	e := examiner{t: t, Inspector: &inspect.Inspector{
		Dial: func(ctx context.Context, to peer.Endpoint) (net.Conn, error) { return c.Dial(ctx, to.Address) },
	}}
	for _, id := range bootstrap {
		e.Bootstrap = append(e.Bootstrap, c.Node(id).Address())
	}
	return e
}

func (e examiner) status() (status *inspect.Status) {
	e.t.Helper()
	within(e.t, 5*time.Second, "status", func() {
		var err error
		if status, err = e.Status(e.t.Context()); err != nil {
			e.t.Fatal(err)
		}
	})
	return status
}

func (e examiner) explain(topic string) (found inspect.Explanation) {
	e.t.Helper()
	within(e.t, 5*time.Second, "explain", func() {
		all, err := e.Explain(e.t.Context(), topic, 0)
		if err != nil {
			e.t.Fatal(err)
		}
		found = all[0]
	})
	return found
}

// wantProblems takes, for each problem in order, its severity and phrases, with "…" between.
func (e examiner) wantProblems(patterns ...string) *inspect.Status {
	e.t.Helper()
	status := e.status()
	var told []string
	for _, p := range status.Problems {
		told = append(told, fmt.Sprint(p.Severity, ": ", p.Text, " To do: ", p.Advice))
	}
	if !slices.EqualFunc(told, patterns, says) {
		e.t.Fatalf("the problems are\n%s\nwant\n%s", strings.Join(told, "\n"), strings.Join(patterns, "\n"))
	}
	if harmless := !slices.ContainsFunc(patterns, func(p string) bool { return !strings.HasPrefix(p, "notice") }); status.Healthy != harmless {
		e.t.Fatalf("healthy is %v, with %q", status.Healthy, told)
	}
	return status
}

func says(text, pattern string) bool {
	for phrase := range strings.SplitSeq(pattern, "…") {
		var found bool
		if _, text, found = strings.Cut(text, phrase); !found {
			return false
		}
	}
	return true
}

func wantPhrases(t *testing.T, text, pattern string) {
	t.Helper()
	if !says(text, pattern) {
		t.Errorf("%q does not say %q", text, pattern)
	}
}

func wantReplica(t *testing.T, got inspect.Replica, role inspect.Role, end, lag int64, why string) {
	t.Helper()
	if got.Role != role || got.End != end || got.Lag != lag || !says(got.Why, why) || why == "" && got.Why != "" {
		t.Errorf("got %+v, want %s at %d, %d behind, because %q", got, role, end, lag, why)
	}
}

func TestStatusAndExplainFollowAPausedFollowerOutAndBack(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic, e := c.CreateTopic("t", abc, minISR2), examine(t, c, 3, 2)
		topic.Write("a")
		status := e.wantProblems()
		if first := status.Nodes[0]; len(status.Nodes) != 6 || first.Leaders != 1 || first.Disks[0].LogBytes == 0 || status.Topics[0].Bytes != 3*first.Disks[0].LogBytes ||
			status.Quorum.Leader != c.Controller().ID || !slices.Equal(status.Quorum.Voters, []int32{7, 8, 9}) {
			t.Errorf("the status is %+v", status)
		}

		c.Node(3).Pause()
		topic.Offer(1, 1, "b").Want(nil)
		e.wantProblems("warning: Node 3 is silent…gives no answer…will be fenced…paused", "warning: 1 partition…Node 3 is silent…wait until the ISR drops node 3")
		found := e.explain("t")
		wantReplica(t, found.Replicas[2], inspect.InSync, 1, 1, "node 3 is silent…last heard from it")
		if found.HighWatermark != 1 {
			t.Errorf("the high watermark is %d", found.HighWatermark)
		}
		if _, err := examine(t, c, 3).Status(t.Context()); !errors.Is(err, inspect.ErrNoBroker) {
			t.Errorf("through the paused node alone: %v", err)
		}

		topic.AwaitISR(1, 2)
		topic.Write("c")
		time.Sleep(time.Minute)
		e.wantProblems("warning: Node 3 was fenced 1m…ago because its session expired", "warning: 1 partition…at min ISR. Node 3 is fenced…Bring node 3 back")
		found = e.explain("t")
		wantReplica(t, found.Replicas[0], inspect.Leader, 3, 0, "")
		wantReplica(t, found.Replicas[1], inspect.InSync, 3, 0, "")
		wantReplica(t, found.Replicas[2], inspect.OutOfSync, 1, 2, "node 3 was fenced…its session expired…gives no answer")
		wantPhrases(t, fmt.Sprint(found.History), "node 1 led…node 3 left the ISR node 3 was fenced")

		c.Node(3).Resume()
		topic.AwaitISR(abc...)
		e.wantProblems()
		wantPhrases(t, fmt.Sprint(e.explain("t").History), "node 3 left the ISR…node 3 joined the ISR")
	})
}

func TestExplainBoundsTheLagOfAPausedLeaderThatWasAlsoTheController(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		first := c.Controller().ID
		second, third := first%3+1, (first+1)%3+1
		topic, e := c.CreateTopic("t", []int32{first, second, third}), examine(t, c, abc...)
		topic.Write("a")
		c.Node(first).Pause()
		found := e.explain("t")
		wantPhrases(t, found.Summary, "offline")
		wantReplica(t, found.Replicas[0], inspect.Leader, inspect.Unknown, inspect.Unknown, "is silent")
		topic.AwaitLeader(second)
		topic.Write("b", "c")
		if r := e.explain("t").Replicas[0]; r.Lag != inspect.Unknown || r.LagAtLeast != 2 || !says(r.Why, "was fenced") {
			t.Errorf("the former leader is %+v", r)
		}
	})
}

func TestStatusGroupsPartitionsByCause(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: "wide", NumPartitions: 60, ReplicationFactor: 3}}
		cluster.Ask[*kmsg.CreateTopicsResponse](c, 1, request)
		c.CreateTopic("also", abc)
		c.CreateTopic("strict", []int32{1, 3}, minISR2)
		c.CreateTopic("alone", []int32{3})
		c.CreateTopic("elsewhere", []int32{1, 2})
		c.Node(3).Terminate()
		status := examine(t, c, 1).wantProblems(
			"critical: 1 partition is offline. Node 3 is stopped…waits for node 3…unclean election",
			"critical: 1 partition is below min ISR…min.insync.replicas is 2, with 1 in sync",
			"warning: Node 3 was shut down…Start it again",
			"warning: 61 partitions are under-replicated. Node 3 is stopped")
		if got := status.Problems[3].Partitions; len(got) != 2 || got[0].Topic != "also" || len(got[1].Partitions) != 60 {
			t.Errorf("the under-replicated partitions are %v", got)
		}
		wantReplica(t, examine(t, c, 1).explain("alone").Replicas[0], inspect.Eligible, inspect.Unknown, inspect.Unknown, "shut down")
	})
}

func TestExplainSaysWhichCandidateAnElectionAwaits(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2}, minISR2)
		topic.Write("a")
		c.Node(1).Kill()
		c.Node(2).Kill()
		topic.AwaitLeader(-1)
		c.Node(2).Start()
		c.AwaitActive(2)
		found := examine(t, c, 3).explain("t")
		wantPhrases(t, found.Summary, "offline…waits for node 1")
		wantReplica(t, found.Replicas[1], inspect.Candidate, 1, inspect.Unknown, "")
	})
}

func TestStatusWithoutAQuorum(t *testing.T) {
	cluster.Run(t, cluster.Combined(3), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", abc).Write("a")
		c.Node(2).Pause()
		c.Node(3).Pause()
		time.Sleep(10 * time.Second)
		const noQuorum = "critical: No controller is active: that takes 2 of the 3 voters, and nothing is heard of nodes 2 and 3"
		examine(t, c, 1).wantProblems(noQuorum, "critical: 1 partition…takes an active controller", "warning: Node 2 is silent", "warning: Node 3 is silent")

		c.Node(1).Kill()
		c.Node(1).Start()
		time.Sleep(10 * time.Second)
		examine(t, c, 1).wantProblems(noQuorum, "critical: 1 partition is offline", "warning: Node 1 is starting: it waits for a quorum", "Node 2", "Node 3")
	})
}

func TestStatusMissesADedicatedControllerAndAsksThroughOne(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		active := c.Controller().ID
		spare := 7 + active%3
		c.Node(spare).Kill()
		time.Sleep(5 * time.Second)
		e, silent := examine(t, c, 1), fmt.Sprintf("warning: Node %d is silent: the controller last heard from it", spare)
		e.wantProblems(silent)
		e.Bootstrap = []string{fmt.Sprint(cluster.Host(active), ":", cluster.ControllerPort)}
		e.wantProblems(silent)
	})
}

func TestStatusTellsAWrongAddressFromASilentNode(t *testing.T) {
	cluster.Run(t, cluster.Separate(), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", abc).Write("a")
		e := examine(t, c, 1)
		dial := e.Dial
		e.Dial = func(ctx context.Context, to peer.Endpoint) (net.Conn, error) {
			switch to.Address {
			case c.Node(2).Address():
				to.Address = c.Node(1).Address()
			case c.Node(3).Address():
				return nil, &net.DNSError{Name: cluster.Host(3), IsNotFound: true}
			}
			return dial(ctx, to)
		}
		e.wantProblems("critical: Node 2 runs, but…leads to node 1 instead…advertised.listeners", "critical: Node 3 runs, but…node3:9092 does not resolve")
	})
}

func TestStatusSaysWhenAnInternalTopicCannotBeCreated(t *testing.T) {
	shape := cluster.Combined(2, "offsets.topic.replication.factor=3", "transaction.state.log.replication.factor=3")
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		examine(t, c, 1).wantProblems(
			"critical: offsets.topic.replication.factor is 3, but the cluster has 2 brokers…consumer groups",
			"critical: transaction.state.log.replication.factor is 3…transactional producers")
		c.Add(3, cluster.Broker).Start()
		c.AwaitReady()
		examine(t, c, 1).wantProblems()
	})
}

func TestExplainRefusesWhatDoesNotExist(t *testing.T) {
	cluster.Run(t, cluster.Combined(1), func(t *testing.T, c *cluster.Cluster) {
		c.CreateTopic("t", []int32{1})
		for topic, partition := range map[string]int32{"t": 1, "other": 0, "": 0} {
			if _, err := examine(t, c, 1).Explain(t.Context(), topic, partition); !errors.Is(err, inspect.ErrUnknown) {
				t.Errorf("%q, %d: %v", topic, partition, err)
			}
		}
		if c.Image().Topic("other") != nil {
			t.Error("asking created the topic")
		}
	})
}
