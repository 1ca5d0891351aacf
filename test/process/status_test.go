package process

import (
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// awaitSaying runs a command until it exits with that status, having printed
// all the patterns. In those, a space stands for any white space.
func awaitSaying(t *testing.T, n *proc.Node, command string, status int, patterns ...string) {
	t.Helper()
	must(t, proc.Await(func() error {
		cmd := exec.CommandContext(patiently(t), n.Binary, strings.Fields(command)...)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			return fmt.Errorf("%s: want status %d, got %w\n%s", command, status, err, out)
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile(strings.ReplaceAll(pattern, " ", `\s+`)).Match(out) {
				return fmt.Errorf("%s does not say %q:\n%s", command, pattern, out)
			}
		}
		t.Logf("broker %s\n%s", command, out)
		return nil
	}))
}

func TestTheCommandsSayWhichReplicaLagsBehindAPausedNodeAndWhy(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 3, Settings: map[string]string{"broker.session.timeout.ms": "3000", "broker.heartbeat.interval.ms": "500"}})
	client, paused := connect(t, c, kgo.ClientID("\x1b[2Jwriter")), c.Node(3)
	must(t, proc.Admin{Client: client}.CreateTopic("orders", map[string]string{"min.insync.replicas": "2"}, []int32{1, 2, 3}))
	must(t, client.ProduceSync(patiently(t), &kgo.Record{Topic: "orders"}).FirstErr())
	at := " -b " + paused.ClientAddress + "," + c.Node(1).ClientAddress
	awaitSaying(t, paused, "status"+at, 0, "is healthy", "3 broker,controller .* up")
	awaitSaying(t, paused, "clients"+at, 0, `User:ANONYMOUS \\x1b\[2Jwriter kgo`)

	must(t, paused.Pause())
	must(t, client.ProduceSync(patiently(t), &kgo.Record{Topic: "orders"}, &kgo.Record{Topic: "orders"}).FirstErr())
	awaitSaying(t, paused, "status"+at, 3, `Node 3 was fenced \w+ ago because`, "gives no answer", "at min ISR", "orders: 0")
	awaitSaying(t, paused, "explain orders"+at, 0, `high watermark 3`, `3 out-of-sync (0 1 2|\? \? 2 or more)`, "Why: node 3 was fenced", "node 3 left the ISR")
	must(t, paused.Resume())
	awaitSaying(t, paused, "status"+at, 0, "is healthy")
	awaitSaying(t, paused, "explain nothing"+at, 1, `^broker: topic "nothing" does not exist.*\n$`)
}

func TestStatusNamesTheMistakeOfAdvertisingLocalhost(t *testing.T) {
	t.Parallel()
	// What a client in another container finds at "localhost" is not the broker.
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer stranger.Close()
	c := proc.NewCluster(t, oneNode)
	n := c.Node(1)
	n.Settings["advertised.listeners"] = "PLAINTEXT://" + stranger.Addr().String()
	must(t, c.Start())
	awaitSaying(t, n, "status --timeout 3s -b "+n.ClientAddress, 3, "CRITICAL Node 1 runs, but clients here cannot reach it", "its own machine or container")
}
