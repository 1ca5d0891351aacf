package scenario

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/cluster"
)

const composeClusterID = "q1Sh-9_ISia_zwGINzRvyQ"

// services makes a container for each number, which stands for every # in the
// host's name and in the NAME=value words.
func services(host, words string, numbers ...int) (containers []cluster.Container) {
	for _, number := range numbers {
		fill := strings.NewReplacer("#", fmt.Sprint(number), "$ID", composeClusterID).Replace
		containers = append(containers, cluster.Container{Host: fill(host), Environ: strings.Fields(fill(words))})
	}
	return containers
}

// The variables that compose files for each image commonly set.
const (
	apacheCommon = ` CLUSTER_ID=$ID KAFKA_NODE_ID=# KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT
		KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1 KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1 KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1
		KAFKA_SHARE_COORDINATOR_STATE_TOPIC_MIN_ISR=1 KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0 KAFKA_LOG_DIRS=/tmp/kraft-combined-logs `
	twoClientListeners = ` KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
		KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka-#:19092,PLAINTEXT_HOST://localhost:#9092 `
	apacheCombined = apacheCommon + twoClientListeners + ` KAFKA_PROCESS_ROLES=broker,controller
		KAFKA_LISTENERS=PLAINTEXT://:19092,CONTROLLER://:9093,PLAINTEXT_HOST://:9092 KAFKA_CONTROLLER_QUORUM_VOTERS=`
	apacheApart = apacheCommon + ` KAFKA_CONTROLLER_QUORUM_VOTERS=4@controller-4:9093 `

	confluent = twoClientListeners + ` CLUSTER_ID=$ID KAFKA_BROKER_ID=# KAFKA_NODE_ID=# KAFKA_PROCESS_ROLES=broker,controller
		KAFKA_LISTENERS=PLAINTEXT://kafka-#:19092,CONTROLLER://kafka-#:29093,PLAINTEXT_HOST://0.0.0.0:9092
		KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
		KAFKA_JMX_PORT=9101 KAFKA_JMX_HOSTNAME=localhost KAFKA_LOG4J_LOGGERS=kafka.controller=INFO KAFKA_HEAP_OPTS=-Xmx1G
		KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR=1 KAFKA_METRIC_REPORTERS=io.confluent.metrics.reporter.ConfluentMetricsReporter
		CONFLUENT_METRICS_ENABLE=false KAFKA_CONTROLLER_QUORUM_VOTERS=`

	bitnami = ` KAFKA_KRAFT_CLUSTER_ID=$ID KAFKA_ENABLE_KRAFT=yes ALLOW_PLAINTEXT_LISTENER=yes BITNAMI_DEBUG=false
		KAFKA_CFG_NODE_ID=# KAFKA_CFG_PROCESS_ROLES=controller,broker KAFKA_CFG_CONTROLLER_LISTENER_NAMES=CONTROLLER
		KAFKA_CFG_LISTENERS=PLAINTEXT://:9092,CONTROLLER://:9093 KAFKA_CFG_INTER_BROKER_LISTENER_NAME=PLAINTEXT
		KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT `
	bitnamiCluster = bitnami + ` KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://:9092 KAFKA_CFG_OFFSETS_TOPIC_REPLICATION_FACTOR=3
		KAFKA_CFG_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=3 KAFKA_CFG_TRANSACTION_STATE_LOG_MIN_ISR=2 `
)

func TestTheVariablesOfEachImageStartWorkingNodes(t *testing.T) {
	t.Parallel()
	for name, containers := range map[string][]cluster.Container{
		"apache, one":   services("kafka-#", apacheCombined+"1@localhost:9093", 1),
		"apache, three": services("kafka-#", apacheCombined+"1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093", 1, 2, 3),
		"apache, three and a controller": append(
			services("controller-#", apacheApart+"KAFKA_PROCESS_ROLES=controller KAFKA_LISTENERS=CONTROLLER://:9093", 4),
			services("kafka-#", apacheApart+twoClientListeners+"KAFKA_PROCESS_ROLES=broker KAFKA_LISTENERS=PLAINTEXT://:19092,PLAINTEXT_HOST://:9092", 1, 2, 3)...),
		"Confluent, one":             services("kafka-#", confluent+"1@kafka-1:29093", 1),
		"Confluent, only advertised": services("kafka-#", "CLUSTER_ID=$ID KAFKA_BROKER_ID=#"+strings.ReplaceAll(twoClientListeners, "#9092", "9092"), 1),
		"Confluent, three":           services("kafka-#", confluent+"1@kafka-1:29093,2@kafka-2:29093,3@kafka-3:29093", 1, 2, 3),
		"Bitnami, one":               services("kafka", bitnami+"KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=0@kafka:9093", 0),
		"Bitnami, three":             services("kafka-#", bitnamiCluster+"KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=0@kafka-0:9093,1@kafka-1:9093,2@kafka-2:9093", 0, 1, 2),
		"Bitnami, three by bootstrap servers": services("kafka-#",
			bitnamiCluster+"KAFKA_CFG_CONTROLLER_QUORUM_BOOTSTRAP_SERVERS=kafka-0:9093,kafka-1:9093,kafka-2:9093", 0, 1, 2),
	} {
		t.Run(name, func(t *testing.T) {
			shape := cluster.Containers(containers...)
			cluster.Run(t, shape, func(t *testing.T, c *cluster.Cluster) {
				for _, n := range c.Nodes() {
					if id := n.Quorum().ClusterID; id != composeClusterID {
						t.Errorf("node %d is in cluster %q", n.ID, id)
					}
				}
				topic := c.CreateTopic("orders", shape.Brokers, fmt.Sprint("min.insync.replicas=", len(shape.Brokers)))
				passThroughAGroup(t, c, topic)
			})
		})
	}
}

// passThroughAGroup writes a record in a transaction, reads it in a group and
// commits, as a client that follows the advertised addresses.
func passThroughAGroup(t *testing.T, c *cluster.Cluster, topic *cluster.Topic) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), cluster.Patience)
	defer cancel()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	producer := c.Client(kgo.TransactionalID("writer"))
	check(producer.BeginTransaction())
	check(producer.ProduceSync(ctx, &kgo.Record{Topic: topic.Name, Value: []byte("first")}).FirstErr())
	check(producer.EndTransaction(ctx, kgo.TryCommit))

	consumer := c.Client(kgo.ConsumerGroup("readers"), kgo.ConsumeTopics(topic.Name), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	fetches := consumer.PollRecords(ctx, 1)
	check(fetches.Err())
	if got := string(fetches.Records()[0].Value); got != "first" {
		t.Errorf("read %q", got)
	}
	check(consumer.CommitUncommittedOffsets(ctx))
}
