// Package process tests the broker as its operators meet it: real processes,
// files, sockets and signals.
package process

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	// Without this, go test would reuse a cached result after the broker changed.
	_ "highwater/internal/cli"
	"highwater/test/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }

var oneNode = proc.Layout{Combined: 1}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), proc.Patience)
	t.Cleanup(cancel)
	return ctx
}

// connect returns a client that notices a change of leader quickly. It starts
// from the brokers that are up, since not every request survives a dead seed.
func connect(t *testing.T, c *proc.Cluster, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	var seeds []string
	for _, node := range c.Brokers {
		if node.Process != nil && !node.HasExited() {
			seeds = append(seeds, node.ClientAddress)
		}
	}
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(seeds...),
		kgo.AlwaysRetryEOF(), // Or it gives up, suspecting SASL, when a node stops as it connects.
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(50*time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 50 * time.Millisecond }),
	)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func createTopic(t *testing.T, c *proc.Cluster, topic string, partitions, replicas int, config map[string]*string) {
	t.Helper()
	_, err := kadm.NewClient(connect(t, c)).CreateTopic(patiently(t), int32(partitions), int16(replicas), config, topic)
	must(t, err)
}

// readAll returns a partition's records, up to the end that its leader reports.
func readAll(t *testing.T, c *proc.Cluster, topic string, partition int32) []*kgo.Record {
	t.Helper()
	ctx := patiently(t)
	client := connect(t, c, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{
		topic: {partition: kgo.NewOffset().AtStart()},
	}))
	defer client.Close()
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topic)
	must(t, err)
	must(t, ends.Error())

	var records []*kgo.Record
	for next := int64(0); next < ends[topic][partition].Offset; {
		fetches := client.PollFetches(ctx)
		must(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { records, next = append(records, r), r.Offset+1 })
	}
	return records
}
