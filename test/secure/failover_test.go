package secure_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/internal/auth"
	"highwater/internal/peer"
	"highwater/test/cluster"
	"highwater/test/memnet"
	"highwater/test/secure"
)

var mutualTLS = secure.Plan{Protocol: auth.SSL, ACLs: true}

func TestASecuredClusterSurvivesTheKillOfEachNode(t *testing.T) {
	for name, shape := range map[string]cluster.Shape{
		"SCRAM over TLS":                        cluster.Combined(3).Secured(secure.Full()),
		"SCRAM over TLS, dedicated controllers": cluster.Separate().Secured(secure.Full()),
		"mutual TLS, dedicated controllers":     cluster.Separate().Secured(mutualTLS),
	} {
		t.Run(name, func(t *testing.T) {
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				topic := c.CreateTopic("t", []int32{1, 2, 3}, "min.insync.replicas=2")
				for _, n := range c.Nodes() {
					killed := time.Now()
					n.Kill()
					if c.Image().Broker(n.ID) != nil {
						c.AwaitFenced(n.ID)
					}
					if c.Controller(); time.Since(killed) >= peer.Grace {
						t.Errorf("the loss of node %d took %v, so its closed port went unseen", n.ID, time.Since(killed))
					}
					topic.Write(fmt.Sprint("without ", n.ID))
					n.Start()
					c.AwaitReady()
				}
				if c.Logged(complaint) {
					t.Error("a node took a death for a refusal")
				}
			})
		})
	}
}

func TestAWipedNodeRejoinsASecuredCluster(t *testing.T) {
	cluster.Run(t, cluster.Combined(3).Secured(secure.Full()), func(_ *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3})
		topic.Write("a")
		c.Node(1).Wipe()
		c.Node(1).Start()
		topic.AwaitStored(1, "a")
	})
}

// Each partition has another leader, so checks and markers cross between brokers.
func TestATransactionCommitsAcrossSecuredBrokers(t *testing.T) {
	shape := cluster.Combined(3, "transaction.state.log.num.partitions=1").Secured(mutualTLS)
	cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
		ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
		defer cancel()
		producer := c.Client(kgo.TransactionalID("x"))
		must(t, producer.BeginTransaction())
		for _, n := range c.Nodes() {
			c.CreateTopic(n.Host, []int32{n.ID})
			must(t, producer.ProduceSync(ctx, &kgo.Record{Topic: n.Host}).FirstErr())
		}
		must(t, producer.EndTransaction(ctx, kgo.TryCommit))
		reader := c.Client(kgo.ConsumeTopics("node1", "node2", "node3"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
		for read := 0; read < 3; {
			fetches := reader.PollFetches(ctx)
			must(t, fetches.Err())
			read += fetches.NumRecords()
		}
	})
}

func TestNodesRenewTheirLoginsWithoutLosingAConnection(t *testing.T) {
	const prefix = "kafka_server_socket_server_metrics_"
	cluster.Run(t, cluster.Combined(3, "connections.max.reauth.ms=3000").Secured(secure.ACLs()), func(t *testing.T, c *cluster.Cluster) {
		topic := c.CreateTopic("t", []int32{1, 2, 3})
		topic.Write("a")
		term, epoch := c.Controller().Quorum().Term, topic.Partition().PartitionEpoch
		time.Sleep(30 * time.Second)
		if c.Controller().Quorum().Term != term || topic.Partition().PartitionEpoch != epoch {
			t.Error("the cluster was disturbed")
		}
		c.CreateTopic("u", []int32{2, 3}).Write("b") // Orders go over connections whose logins ran out while idle.
		for _, listener := range []string{"CONTROLLER", "SASL_PLAINTEXT"} {
			if c.Node(1).Metric(prefix+"successful_reauthentication_total", listener) < 10 {
				t.Errorf("few logins were renewed on %s", listener)
			}
		}
		for _, n := range c.Nodes() {
			if n.Metric(prefix+"expired_connections_killed_count") > 0 {
				t.Errorf("node %d closed a connection for its expired login", n.ID)
			}
		}
	})
}

// What accepts a connection and drops it in the handshake is no live node either.
func TestAProxyThatAcceptsForADeadBrokerDoesNotKeepItAlive(t *testing.T) {
	cluster.Run(t, cluster.Separate().Secured(mutualTLS), func(t *testing.T, c *cluster.Cluster) {
		controller := c.Controller()
		killed := time.Now()
		c.Node(1).Kill()
		c.Net.SetAbsence(c.Node(1).Host, memnet.ProxyCloses)
		controller.Kill() // So that its successor has no connection to see closing.
		c.AwaitFenced(1)
		if took := time.Since(killed); took > 3*peer.Grace {
			t.Errorf("it was fenced after %v", took)
		}
	})
}
