package commands

import (
	"strings"
	"testing"
)

func TestATopicsLife(t *testing.T) {
	s := start(t, 1)
	s.want(s.ok("topic list --json"), "[]\n")
	s.shows("topic create t --partitions 2 --config cleanup.policy=compact,delete --config retention.ms=7000000", "with 2 partitions")
	s.fails(1, "--if-not-exists", "topic create t")
	s.want(s.ok("topic create t --if-not-exists --json"), `{"name":"t","changed":false}`+"\n")
	s.fails(1, "INVALID_REPLICATION_FACTOR", "topic create u --replication-factor 2")
	s.fails(1, "retention.mss", "topic create u --config retention.mss=1")
	s.ok("produce t -p 1 -K :", "k:v\n")
	s.shows("topic describe t", "cleanup.policy=compact,delete retention.ms=7000000 PARTITION", "0 1 1 1 0 0 1 1 1 1 0 1")
	s.shows("topic describe --defaults", "segment.bytes=")

	s.fails(1, "INVALID_PARTITIONS", "topic alter t --partitions 1 --config retention.ms=1")
	s.fails(1, "retention.ms", "topic alter t --partitions 9 --config retention.ms=soon")
	s.shows("topic describe t", "2 partitions", "retention.ms=7000000")
	s.ok("topic alter t --partitions 3 --delete-config retention.ms --config cleanup.policy=delete")
	s.ok("topic alter t --partitions 3")
	var described []struct {
		Settings   map[string]string
		Partitions []any
	}
	s.decode("topic describe t", &described)
	s.want(described[0].Settings, map[string]string{"cleanup.policy": "delete"})
	s.want(len(described[0].Partitions), 3)
	s.shows("rebalance --json", `"moves": []`, `"replicas": 3`, `"executed": false`)

	s.fails(1, "--yes", "topic delete t")
	s.fails(1, "--yes", "topic delete t", "y\n")
	s.fails(1, `no topic "u"`, "topic delete t u --yes")
	s.want(s.ok("topic list"), "t\n")
	s.shows("topic delete t u --yes --if-exists", "Deleted topic t.", "no topic u.")
	s.ok("topic alter t --partitions 4 --if-exists")
	s.want(s.ok("topic list"), "")
}

func TestAnUnknownTopicIsOneLineAndIsNotCreated(t *testing.T) {
	s := start(t, 1, "auto.create.topics.enable=true")
	for _, line := range []string{"topic describe u", "topic alter u --partitions 2", "produce u", "consume u", "group create g --topic u"} {
		s.fails(1, "no topic \"u\"; see `broker topic list`", line, "a\n")
	}
	s.want(s.ok("topic list"), "")
}

func TestCompletionOffersOnlyNamesThatAShellTakesLiterally(t *testing.T) {
	s := start(t, 1)
	s.ok("topic create orders")
	s.ok("topic create prices")
	s.ok("group create billing --topic orders")
	s.ok("group create $(date) --topic orders")
	s.want(s.complete("consume", "or"), []string{"orders"})
	s.want(s.complete("topic delete orders", ""), []string{"orders", "prices"})
	s.want(s.complete("group describe", ""), []string{"billing"})
	s.fails(1, "the cluster's own state", "topic delete __consumer_offsets --yes")
	s.must(s.nodes.Node(1).Pause())
	s.want(s.complete("consume", ""), []string{})
}

func (s shell) complete(line, prefix string) []string {
	cmd := s.command("__complete " + line)
	cmd.Args = append(cmd.Args, prefix)
	status, stdout, _ := s.finish(cmd)
	s.want(status, 0)
	words := strings.Fields(stdout)
	return words[:len(words)-1] // The last is a directive to the shell.
}
