package validators

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestEachAlertIsQuietBeforeItsFaultAndFiresAfter(t *testing.T) {
	dir := t.TempDir()
	run(t, "", "go", "test", "-C", "..", ".", "-count=1", "-run", "^TestARealFaultMoves", "-record", dir)
	for _, name := range files(t, filepath.Join(dir, "*.yml")) {
		t.Run(filepath.Base(name), func(t *testing.T) { run(t, "", "promtool", "test", "rules", name) })
	}
}

func TestPromtoolAcceptsTheMetricsOfARealNode(t *testing.T) {
	for _, perPartition := range []string{"false", "true"} {
		c := proc.StartCluster(t, proc.Layout{Combined: 1, Settings: map[string]string{
			"highwater.metrics.per.partition.enable": perPartition, "group.initial.rebalance.delay.ms": "0",
		}})
		// Many series appear only once there is a topic, a request or a group.
		client, err := kgo.NewClient(kgo.SeedBrokers(c.Bootstrap()...), kgo.AllowAutoTopicCreation(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"))
		must(t, err)
		t.Cleanup(client.Close)
		must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "t"}).FirstErr())
		must(t, client.PollFetches(t.Context()).Err())
		must(t, client.CommitUncommittedOffsets(t.Context()))

		status, text, err := c.Nodes[0].Get("/metrics")
		if status != http.StatusOK || !strings.Contains(text, "\nkafka_consumergroup_lag{") {
			t.Fatalf("got status %d (%v) and:\n%s", status, err, text)
		}
		run(t, text, "promtool", "check", "metrics")
	}
}
