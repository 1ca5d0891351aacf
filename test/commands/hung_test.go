package commands

import (
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"highwater/test/proc"
)

// The hung broker stays a leader throughout, since its session is long.
func TestCommandsAnswerWhileOneNodeHangs(t *testing.T) {
	t.Parallel()
	nodes := proc.StartCluster(t, proc.Layout{Combined: 1, Brokers: 1, Settings: map[string]string{"broker.session.timeout.ms": "600000"}})
	s := shell{T: t, nodes: nodes, servers: nodes.Node(2).ClientAddress + "," + nodes.Node(1).ClientAddress}
	s.ok("topic create t --partitions 2 --replication-factor 1")
	s.ok("produce t --json", `{"value":"a","partition":0}`+"\n"+`{"value":"b","partition":1}`)
	s.must(nodes.Node(2).Pause())

	var all sync.WaitGroup
	all.Go(func() { s.shows("topic list --json", `"name": "t"`) })
	all.Go(func() { s.shows("topic describe t --timeout 50s", " 1 1 1 0 1", " 2 2 2 unknown unknown") })
	all.Go(func() { s.fails(1, "broker status", "group list") })
	all.Go(func() { s.fails(1, "see `broker ", "consume t --to-end --timeout 4s") })
	all.Wait()
}

func TestCommandsGiveUpWhenTheirOnlyNodeHangs(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create t")
	input, feed, err := os.Pipe()
	s.must(err)
	defer input.Close()
	defer feed.Close()
	cmd := s.command("produce t --timeout 3s")
	cmd.Stdin = input
	producer, err := proc.Spawn(cmd)
	s.must(err)
	follower := s.spawn("consume t --group g --timeout 3s")
	_, _ = io.WriteString(feed, "a\n")
	s.await("a\n", follower.Output)

	s.must(s.nodes.Node(1).Pause())
	_, _ = io.WriteString(feed, "b\n")
	for _, line := range []string{"topic list", "group describe g", "produce t", "consume t", "rebalance"} {
		s.fails(1, "no broker answers at", line+" --timeout 200ms")
	}
	for phrase, p := range map[string]*proc.Process{"of the 2 lines read": producer, "did not answer within 3s": follower} {
		if err := p.Wait(proc.Patience); err == nil || !strings.Contains(p.Output(), phrase) {
			t.Errorf("ended with %v and %q, want a failure with %q", err, p.Output(), phrase)
		}
	}
}
