package workload_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"highwater/test/cluster"
	"highwater/test/history"
	"highwater/test/workload"
)

// run starts every kind of client on three nodes, tells the story, and finishes.
func run(t *testing.T, story func(*cluster.Cluster, *history.History), verdict func(*testing.T, *history.History, error)) {
	cluster.Run(t, cluster.Combined(3, workload.BrokerSettings(1)...), func(t *testing.T, c *cluster.Cluster) {
		h := history.New()
		w, err := workload.Start(t.Context(), workload.Options{
			Seed: 1, Bootstrap: []string{c.Node(1).Address(), c.Node(2).Address()}, Brokers: []int32{1, 2, 3}, History: h, Everything: true,
			Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) },
		})
		if err != nil {
			t.Fatal(err)
		}
		defer w.Stop()
		story(c, h)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		verdict(t, h, w.Finish(ctx))
	})
}

func TestEveryClientGetsThroughAPowerCut(t *testing.T) {
	run(t, func(c *cluster.Cluster, h *history.History) {
		time.Sleep(15 * time.Second)
		c.Node(1).CutPower()
		h.Fault(history.PowerCut, []int32{1}, "cut power")
		time.Sleep(10 * time.Second)
		c.Node(1).Start()
	}, func(t *testing.T, h *history.History, err error) {
		if err != nil {
			t.Fatalf("%v\n%s", err, h.Faults())
		}
		for _, violation := range h.Check(nil) {
			t.Error(violation)
		}
		t.Log(h.Summary(), "\n", h.Faults())
	})
}

func TestFinishFailsWithoutProgress(t *testing.T) {
	run(t, func(c *cluster.Cluster, _ *history.History) {
		c.Node(1).Kill()
		c.Node(2).Kill()
	}, func(t *testing.T, _ *history.History, err error) {
		for _, client := range []string{"idempotent producer", "txn1 producer", "txn2 producer", "classic group", "consumer group", "the reader"} {
			if err == nil || !strings.Contains(err.Error(), client+" makes no progress") {
				t.Errorf("Finish does not blame %s: %v", client, err)
			}
		}
	})
}
