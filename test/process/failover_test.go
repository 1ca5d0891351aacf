package process

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/test/proc"
)

const replicationFactor = 3

func TestNothingAcknowledgedIsLostToStopsAndKills(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]proc.Layout{
		"three nodes":                      {Combined: 3},
		"five nodes":                       {Combined: 5},
		"separate controllers and brokers": {Controllers: 3, Brokers: 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			const topic = "ledger"
			c := proc.StartCluster(t, layout)
			partitions := len(c.Brokers) // so that every broker starts as a leader
			createTopic(t, c, topic, partitions, replicationFactor, map[string]*string{"min.insync.replicas": new("2")})
			w := startWorkload(t, c, topic, partitions)
			w.awaitProgress(t)

			bringBack := func(node *proc.Node) {
				w.awaitProgress(t) // writes go on without it
				must(t, node.Start())
				must(t, c.AwaitReady())
				w.awaitProgress(t)
			}
			for _, node := range c.Nodes {
				t.Logf("SIGTERM to node %d", node.ID)
				must(t, node.Terminate())
				bringBack(node)
			}
			for _, node := range c.Nodes {
				t.Logf("SIGKILL to node %d", node.ID)
				node.Kill()
				bringBack(node)
			}
			t.Log("SIGKILL to all")
			c.Kill()
			must(t, c.Start())
			w.awaitProgress(t)

			w.finishAndVerify(t, c)
			awaitIdenticalReplicas(t, c, topic)
		})
	}
}

func awaitIdenticalReplicas(t *testing.T, c *proc.Cluster, topic string) {
	t.Helper()
	topics, err := kadm.NewClient(connect(t, c)).ListTopics(patiently(t), topic)
	must(t, err)
	must(t, topics[topic].Err)
	if len(topics[topic].Partitions) == 0 {
		t.Fatalf("%s has no partitions", topic)
	}
	for _, partition := range topics[topic].Partitions {
		if len(partition.Replicas) != replicationFactor {
			t.Fatalf("partition %d has replicas %v", partition.Partition, partition.Replicas)
		}
		must(t, proc.Await(func() error { return compareReplicas(c, partition) }))
	}
}

func compareReplicas(c *proc.Cluster, p kadm.PartitionDetail) error {
	var first []byte
	for i, id := range p.Replicas {
		log, err := c.Node(id).LogBytes(p.Topic, p.Partition)
		if err != nil {
			return err
		}
		if i == 0 {
			first = log
		}
		if !bytes.Equal(log, first) {
			return fmt.Errorf("partition %d differs between node %d (%d bytes) and node %d (%d bytes)",
				p.Partition, p.Replicas[0], len(first), id, len(log))
		}
	}
	return nil
}
