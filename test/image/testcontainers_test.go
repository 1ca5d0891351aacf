//go:build packaging

package image

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// module is how one of Testcontainers' Kafka modules starts an image: those of
// Java 2.0.5, Go 0.40.0 and Python 4.15.0. Each port is published as itself.
type module struct {
	name      string
	variables []string
	// The container waits for a script at path, and runs it with the interpreter.
	path, interpreter string
	mode              os.FileMode
	script            []string
	replacesEntry     bool
	awaits            string
	bootstrap         string
	clusterID         string // A pattern.
}

func modules() []module {
	const (
		confluent  = "/etc/confluent/docker/"
		running    = `.*Transitioning from RECOVERY to RUNNING.*`
		started    = `.*\[KafkaServer id=\d+\] started.*`
		javaID     = "4L6g3nShT-eMCtK--X86sw"
		pythonID   = "MkU3OEVBNTcwNTJENDM2Qk"
		anyID      = `[\w-]{22}`
		javaScript = "/tmp/testcontainers_start.sh"
		twoPorts   = "KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9093,BROKER://0.0.0.0:9092"
		twoNames   = "KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=BROKER:PLAINTEXT,PLAINTEXT:PLAINTEXT"
		threePorts = twoPorts + ",CONTROLLER://0.0.0.0:9094"
		advertise  = "export KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://localhost:"
		dropZK     = "sed -i '/KAFKA_ZOOKEEPER_CONNECT/d' " + confluent + "configure"
	)
	all := []string{"KAFKA_INTER_BROKER_LISTENER_NAME=BROKER", "KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1", "KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS=1", noGroupDelay}
	typed := slices.Concat(all, []string{"KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1", "KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1", "KAFKA_LOG_FLUSH_INTERVAL_MESSAGES=9223372036854775807"})
	python := slices.Concat(all, []string{"KAFKA_BROKER_ID=1", "KAFKA_LOG_FLUSH_INTERVAL_MESSAGES=10000000"})
	kraft := []string{
		twoNames + ",CONTROLLER:PLAINTEXT", "KAFKA_NODE_ID=1", "KAFKA_PROCESS_ROLES=broker,controller",
		"KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER", "KAFKA_CONTROLLER_QUORUM_VOTERS=1@localhost:9094",
	}
	format := func(id string) string {
		return "echo 'kafka-storage format --ignore-formatted -t " + id + " -c /etc/kafka/kafka.properties' >> " + confluent + "configure"
	}
	zookeeper := func(file string) []string {
		return []string{
			"echo 'clientPort=2181' > " + file, "echo 'dataDir=/var/lib/zookeeper/data' >> " + file,
			"echo 'dataLogDir=/var/lib/zookeeper/log' >> " + file, "zookeeper-server-start " + file + " &",
		}
	}
	java := func(name, run string) module {
		return module{
			name: name, path: javaScript, mode: 0o777, awaits: running, bootstrap: "localhost:9092", clusterID: javaID,
			variables: slices.Concat(typed, kraft, []string{"CLUSTER_ID=" + javaID, "KAFKA_LISTENERS=PLAINTEXT://0.0.0.0:9092,BROKER://0.0.0.0:9093,CONTROLLER://0.0.0.0:9094"}),
			script:    []string{advertise + "9092,BROKER://" + hostname + ":9093", run},
		}
	}
	pythonEnd := []string{advertise + "9093,BROKER://$(hostname -i):9092", ". " + confluent + "bash-config", confluent + "configure", confluent + "launch"}
	byName := advertise + "9093,BROKER://" + hostname + ":9092"
	return []module{
		java("java-apache", "/etc/kafka/docker/run"),
		java("java-confluent", confluent+"run"),
		{
			name: "java-deprecated", path: javaScript, mode: 0o777, replacesEntry: true, awaits: started, bootstrap: "localhost:9093", clusterID: anyID,
			variables: slices.Concat(typed, []string{twoPorts, twoNames, "KAFKA_BROKER_ID=1", "KAFKA_ZOOKEEPER_CONNECT=localhost:2181"}),
			script:    slices.Concat([]string{byName, "echo '' > " + confluent + "ensure"}, zookeeper("/tmp/zookeeper.properties"), []string{confluent + "run"}),
		},
		{
			name: "go", path: "/usr/sbin/testcontainers_start.sh", interpreter: "bash", mode: 0o755, replacesEntry: true,
			awaits: running, bootstrap: "localhost:9093", clusterID: anyID,
			variables: slices.Concat(typed, kraft, []string{threePorts, "KAFKA_BROKER_ID=1", strings.Replace(threePorts, "LISTENERS", "REST_BOOTSTRAP_SERVERS", 1)}),
			script: []string{
				"source " + confluent + "bash-config", byName, dropZK, format(`"$(kafka-storage random-uuid)"`),
				"echo '' > " + confluent + "ensure", confluent + "configure", confluent + "launch",
			},
		},
		{
			name: "python-zookeeper", path: "/tc-start.sh", interpreter: "sh", mode: 0o644, awaits: started, bootstrap: "localhost:9093", clusterID: anyID,
			variables: slices.Concat(python, []string{twoPorts, twoNames}),
			script:    slices.Concat(zookeeper("zookeeper.properties"), []string{"export KAFKA_ZOOKEEPER_CONNECT='localhost:2181'"}, pythonEnd),
		},
		{
			name: "python-kraft", path: "/tc-start.sh", interpreter: "sh", mode: 0o644, awaits: `.*Kafka Server started.*`, bootstrap: "localhost:9093", clusterID: pythonID,
			variables: slices.Concat(python, kraft, []string{threePorts, "CLUSTER_ID=" + pythonID}),
			script:    slices.Concat([]string{dropZK, format(pythonID)}, pythonEnd),
		},
	}
}

func TestStartsAsTestcontainersStartsIt(t *testing.T) {
	for _, m := range modules() {
		t.Run(m.name, func(t *testing.T) {
			c := create(t, "compat", m.variables...)
			if m.replacesEntry {
				c.config.Entrypoint = nil
			}
			c.start("sh", "-c", "while [ ! -f "+m.path+" ]; do sleep 0.1; done; "+m.interpreter+" "+m.path)
			c.copyIn(m.path, "#!/bin/bash\n"+strings.Join(m.script, "\n")+"\n", m.mode)
			c.awaitLog(m.awaits)
			c.wantUser("1000")
			passRecords(t, m.bootstrap)
			wantMatch(t, c.shell("kafka-topics --bootstrap-server localhost:9092 --list"), `(?m)^greetings$`)
			wantMatch(t, c.shell("kafka-cluster cluster-id --bootstrap-server localhost:9092"), "^Cluster ID: "+m.clusterID+"$")
			output(t, c.healthCheck())
		})
	}
}

func TestAZooKeeperElsewhereIsRefused(t *testing.T) {
	// With the host's network, even localhost may be shared by three brokers.
	for _, zookeeper := range []string{"zookeeper:2181", "localhost:2181"} {
		c := create(t, "compat", "KAFKA_ZOOKEEPER_CONNECT="+zookeeper)
		c.wantFailure("timeout 30 /etc/kafka/docker/run", `zookeeper\.connect.*controller\.quorum\.voters`)
	}
}
