//go:build browser

// Package browser tests the status page in Chromium, against real processes.
package browser

import (
	"context"
	"flag"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

var screenshots = flag.String("screenshots", "", "a directory for pictures of each view")

func TestMain(m *testing.M) { proc.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const tagGroup = `<img src=x onerror="document.title='run'">`

// startBusyCluster starts three nodes, whose topic "orders" is written and read until the test ends.
func startBusyCluster(t *testing.T) *proc.Cluster {
	c := proc.StartCluster(t, proc.Layout{Combined: 3, Settings: map[string]string{"offsets.topic.num.partitions": "3"}})
	client, err := kgo.NewClient(kgo.SeedBrokers(c.Node(1).ClientAddress), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{"orders": {0: kgo.NewOffset().AtStart()}}))
	must(t, err)
	t.Cleanup(client.Close)
	admin := proc.Admin{Client: client}
	must(t, admin.CreateTopic("orders", nil, []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}))
	must(t, admin.CreateTopic("payments", nil, []int32{1, 2}))
	for range 7 {
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "payments"}).FirstErr())
	}
	must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Partition: 2}).FirstErr())
	for group, topic := range map[string]string{tagGroup: "payments", "billing": "orders"} {
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, 0, -1)
		must(t, proc.Await(func() error { return kadm.NewClient(client).CommitAllOffsets(t.Context(), group, offsets) }))
	}

	var load sync.WaitGroup
	t.Cleanup(load.Wait)
	load.Go(func() {
		for tick := 0.0; t.Context().Err() == nil; tick++ {
			for i := range int(20 + 8*math.Sin(tick/30)) {
				client.TryProduce(context.Background(), &kgo.Record{Topic: "orders", Partition: int32(i % 2), Value: make([]byte, 1000)}, nil)
			}
			time.Sleep(100 * time.Millisecond)
		}
	})
	load.Go(func() {
		for t.Context().Err() == nil {
			client.PollFetches(t.Context())
		}
	})
	return c
}

func TestAPersonFindsThePausedNodeAndWhatItHoldsBack(t *testing.T) {
	b := openTab(t)
	c := startBusyCluster(t)
	home := "http://" + c.Node(1).HTTPAddress + "/"

	t.Log("a healthy cluster")
	b.visit(home)
	b.awaitText("main > :first-child", "Problems", "Nothing needs attention")
	b.awaitText("#nodes", "leads the quorum", "voters 1, 2, 3", c.Node(3).ClientAddress)
	b.awaitText("#topics tr", "orders", "healthy", "KiB/s")
	b.await(`[...document.querySelector(".chart .in").points].some(p => p.y < 100)`)
	b.review("healthy")

	t.Log("a group named like a tag")
	b.awaitText("#groups tr", tagGroup, "\t7")
	b.click(tagGroup)
	b.awaitText("h1", tagGroup)
	b.awaitText("#positions tr", "payments-0", "\t7")
	b.await(`!document.querySelector("main img") && document.title !== "run"`)
	b.review("group")
	b.visit(home + "#topic=<img src=x>")
	b.awaitText("#error", `no topic "<img src=x>"`)

	t.Log("a filter keeps its focus while the page changes, and has a link")
	b.click("Back to the cluster")
	b.await(`document.querySelector("#topics input").focus() === undefined`)
	b.call("Input.insertText", fields{"text": "PAY"}, nil)
	b.await(`document.querySelectorAll("#topics tbody tr").length === 1 && location.hash === "#topics=PAY"`)
	must(t, c.Node(3).Pause())
	b.awaitText("#nodes tr", c.Node(3).ClientAddress, "fenced")
	b.await(`document.activeElement.value === "PAY"`)

	t.Log("from the problem to the replica")
	b.click("Highwater")
	b.awaitText("#problems", "Node 3", "fenced", "orders-0")
	b.awaitText("#topics tr", "orders", "KiB/s")
	b.await(`document.querySelector("#topics input").value === ""`)
	b.review("problems")
	b.click("orders-0")
	b.awaitText(".replica", "Node 3", "out of sync", "behind", "fenced")
	b.await(`{
		const [leader, , paused] = [...document.querySelectorAll(".replica .committed")].map(bar => bar.getBoundingClientRect().right);
		const hw = document.querySelector(".replica .hw").getBoundingClientRect().right;
		Math.abs(leader - hw) < 3 && paused < hw - 20;
	}`)
	b.review("partition")
	b.click("orders")
	b.awaitText("#partitions tr", "orders-2", "node 1")
	b.review("topic")

	t.Log("a shared link, on another node")
	other := "http://" + c.Node(2).HTTPAddress + "/"
	b.visit(other + "#topic=orders&partition=2")
	b.awaitText("#history li.elected:first-child", "Leader 1")
	b.review("history")
	must(t, c.Node(3).Resume())
	b.awaitText(".replica", "Node 3", "in sync")

	t.Log("the node that serves the page stops answering")
	must(t, c.Node(2).Pause())
	b.awaitText("#banner", "Node 2, which serves this page, does not answer", " s old")
	b.awaitText("h1", "orders-2")
	b.review("stale")
	must(t, c.Node(2).Resume())
	b.await(`!document.body.classList.contains("stale")`)

	for _, url := range b.requested {
		if !strings.HasPrefix(url, home) && !strings.HasPrefix(url, other) && !strings.HasPrefix(url, "data:") || strings.HasSuffix(url, "/x") {
			t.Errorf("the page asked for %s", url)
		}
	}
	if len(b.requested) == 0 || len(b.complaints) > 0 {
		t.Errorf("after %d requests, the browser complains of %v", len(b.requested), b.complaints)
	}
}

func TestAControllerThatWaitsForItsPeersSaysSo(t *testing.T) {
	b := openTab(t)
	alone := proc.NewCluster(t, proc.Layout{Controllers: 3, Brokers: 1}).Node(1)
	must(t, alone.Start())
	must(t, alone.AwaitOK("/healthz"))
	b.visit("http://" + alone.HTTPAddress + "/")
	b.awaitText("#problems", "critical", "no active controller", "no broker yet")
	b.awaitText("#banner", "Node 1 is not ready")
	b.awaitText("#nodes tr", "starting", "controller")
	b.review("alone")
	if len(b.complaints) > 0 {
		t.Error(b.complaints)
	}
}
