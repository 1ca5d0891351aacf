package deploy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/cluster"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// neighbour dials as another container does: every name resolves, and loopback is its own.
func neighbour(c *cluster.Cluster) dialer {
	return func(ctx context.Context, _, address string) (net.Conn, error) { return c.Dial(ctx, address) }
}

// passRecords creates a topic with the cluster's defaults, writes to a partition
// on each broker, and reads all back in a group.
func passRecords(t *testing.T, c *cluster.Cluster, dial dialer, bootstrap, topic string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	client := c.Client(kgo.SeedBrokers(bootstrap), kgo.Dialer(dial), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumerGroup(topic), kgo.ConsumeTopics(topic))
	defer client.Close()
	brokers := int32(len(c.Nodes()))
	created, err := kadm.NewClient(client).CreateTopic(ctx, brokers, -1, nil, topic)
	must(t, err)
	if int32(created.ReplicationFactor) != brokers {
		t.Errorf("a new topic has %d replicas on %d nodes", created.ReplicationFactor, brokers)
	}
	var want, got []string
	for partition := range brokers {
		want = append(want, fmt.Sprint(partition))
		must(t, client.ProduceSync(ctx, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(want[partition])}).FirstErr())
	}
	for len(got) < len(want) {
		client.PollFetches(ctx).EachRecord(func(r *kgo.Record) { got = append(got, string(r.Value)) })
		must(t, ctx.Err())
	}
	must(t, client.CommitUncommittedOffsets(ctx))
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("read %q through %s, want %q", got, bootstrap, want)
	}
}

// survivesTheLossOfEachNode also shows that a node with a kept volume rejoins.
func survivesTheLossOfEachNode(t *testing.T, c *cluster.Cluster, topicName string) {
	t.Helper()
	topic := c.Track(topicName)
	for _, n := range c.Nodes() {
		n.Kill()
		if len(c.Nodes()) > 1 {
			c.AwaitFenced(n.ID)
			topic.Write("without " + n.Host)
		}
		n.Start()
		c.AwaitReady()
	}
}

// wantDataIn fails unless all that a node has written is under one directory.
func wantDataIn(t *testing.T, n *cluster.Node, volume string) {
	t.Helper()
	if _, err := n.Disk.Stat(path.Join(volume, "meta.properties")); err != nil {
		t.Errorf("%s keeps no data in its volume: %v", n.Host, err)
	}
	for dir := volume; dir != "/"; dir = path.Dir(dir) {
		if entries, err := n.Disk.List(path.Dir(dir)); err != nil || len(entries) != 1 {
			t.Errorf("%s has %v beside %s (%v)", n.Host, entries, dir, err)
		}
	}
}

// get returns the body of a reply whose status is 200.
func get(dial dialer, url string) (string, error) {
	client := http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true, DisableCompression: true}, Timeout: cluster.Patience}
	reply, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", url, reply.Status, body)
	}
	return string(body), err
}
