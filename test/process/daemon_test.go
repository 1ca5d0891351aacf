package process

import (
	"errors"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestSIGTERMExitsWithZeroAndKeepsTheData(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, oneNode)
	createTopic(t, c, "notes", 1, 1, nil)
	must(t, connect(t, c).ProduceSync(patiently(t), &kgo.Record{Topic: "notes", Value: []byte("kept")}).FirstErr())

	must(t, c.Nodes[0].Terminate())
	must(t, c.Start())
	if records := readAll(t, c, "notes", 0); len(records) != 1 || string(records[0].Value) != "kept" {
		t.Errorf("read %v after the restart", records)
	}
}

func TestSIGTERMExitsWithZeroWithoutAQuorum(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 3})
	createTopic(t, c, "notes", 3, 3, nil)
	c.Node(1).Kill()
	c.Node(2).Kill()
	must(t, c.Node(3).Terminate())
}

func TestANodeThatWaitsForItsPeersIsHealthyButNotReady(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 3})
	first := c.Node(1)
	must(t, first.Start())
	must(t, first.AwaitOK("/healthz"))
	expectStatus(t, first, "/readyz", http.StatusServiceUnavailable)
	must(t, first.Terminate())

	must(t, c.Start())
	expectStatus(t, first, "/readyz", http.StatusOK)
}

func TestAServingNodeSaysWhereToConnectAndAnswersHTTP(t *testing.T) {
	t.Parallel()
	node := proc.StartCluster(t, oneNode).Nodes[0]
	must(t, node.AwaitOutput(node.ClientAddress))
	expectStatus(t, node, "/healthz", http.StatusOK)
	expectStatus(t, node, "/nonsense", http.StatusNotFound)
	if metrics := expectStatus(t, node, "/metrics", http.StatusOK); !strings.Contains(metrics, "# TYPE ") {
		t.Errorf("/metrics is not in Prometheus's text format:\n%s", metrics)
	}
}

// A port that was chosen, and is taken, is among the obstacles that stop a start.
func TestATakenDefaultHTTPPortIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	const defaultAddress = "127.0.0.1:9404"
	// If something else on this machine has the port, that serves as well.
	if listener, err := net.Listen("tcp", defaultAddress); !errors.Is(err, syscall.EADDRINUSE) {
		must(t, err)
		defer listener.Close()
	}
	c := proc.NewCluster(t, oneNode)
	node := c.Nodes[0]
	delete(node.Settings, "highwater.http.address")
	must(t, node.Start())

	must(t, node.AwaitOutput(defaultAddress))
	awaitClientsServed(t, c)
	must(t, node.Terminate())
}

func TestAnEmptyHTTPAddressServesClientsAllTheSame(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 1, Settings: map[string]string{"highwater.http.address": ""}})
	must(t, c.Nodes[0].Start())
	awaitClientsServed(t, c)
	must(t, c.Nodes[0].Terminate())
}

func expectStatus(t *testing.T, node *proc.Node, path string, want int) string {
	t.Helper()
	status, body, err := node.Get(path)
	must(t, err)
	if status != want {
		t.Errorf("%s answers %d, want %d: %s", path, status, want, body)
	}
	return body
}

func awaitClientsServed(t *testing.T, c *proc.Cluster) {
	t.Helper()
	client, ctx := connect(t, c), patiently(t)
	must(t, proc.Await(func() error { return client.Ping(ctx) }))
}
