package local

import (
	"encoding/json"
	"strings"
	"testing"

	"highwater/test/proc"
)

func health(n *proc.Node, flags ...string) []string {
	args := []string{"health", "--timeout", "1m"}
	for key, value := range n.Settings {
		args = append(args, "--override", key+"="+value)
	}
	return append(args, flags...)
}

func TestHealthFollowsANodeWithoutAnHTTPAddress(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 2})
	n := c.Node(1)
	n.Settings["highwater.http.address"] = ""
	run(t, n, health(n), 1, "node 1 does not answer")

	must(t, n.Start())
	must(t, n.AwaitOutput("starting"))
	run(t, n, health(n, "--check", "alive"), 0)
	run(t, n, health(n), 1, "is not serving")
	run(t, n, health(n, "--check", "ready"), 1, "is not ready")

	must(t, c.Node(2).Start())
	must(t, n.AwaitOutput("is serving"))
	run(t, n, health(n), 0, "Node 1 is serving.")
	must(t, c.Node(2).AwaitReady())
	run(t, n, health(c.Node(2), "--check", "ready"), 0)
	run(t, n, health(n, "--check", "happy"), 1, "alive, serving or ready")

	must(t, n.Pause())
	run(t, n, health(n, "--check", "alive", "--timeout", "200ms"), 1, "did not answer in time")
}

func TestTheLogIsJSONOnRequest(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 1})
	n := c.Node(1)
	n.Settings["highwater.logging.format"] = "json"
	must(t, c.Start())
	run(t, n, []string{"topic", "create", "t", "-b", n.ClientAddress}, 0)
	must(t, n.Terminate())
	var created int
	for text := range strings.Lines(n.Output()) {
		var line struct{ Logger, Message, Remote string }
		if !strings.HasPrefix(text, "Highwater node 1 is serving") { // That is standard output.
			must(t, json.Unmarshal([]byte(text), &line))
		}
		if line.Logger == "audit" && line.Message == "created a topic" && strings.HasPrefix(line.Remote, "127.") {
			created++
		}
	}
	if created != 1 {
		t.Errorf("the creation was logged %d times", created)
	}
}
