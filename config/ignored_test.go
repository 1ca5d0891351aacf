package config

import (
	"strings"
	"testing"
)

func TestAMisspeltKeysWarningSuggestsTheRightOne(t *testing.T) {
	const unknown = ": is not a known setting and is ignored"
	for key, right := range map[string]string{
		"advertized.listener":      keyAdvertised,
		"listener":                 keyListeners,
		"ndoe.id":                  keyNodeID,
		"log_retention_hours":      "log.retention.hours",
		"auto-create-topic-enable": "auto.create.topics.enable",
		"kafka.num.partitions":     "num.partitions",
		"cluster.id":               keyClusterID,
		"num.io.thread":            "num.io.threads",
	} {
		expect(t, key, load(t, key+"=1").Warnings(), []string{key + unknown + "; did you mean " + right + "?"})
	}
	for name, right := range map[string]string{"KAFKA_NUM_PARTITION": "KAFKA_NUM_PARTITIONS", "KAFKA_CFG_NODEID": "KAFKA_CFG_NODE_ID"} {
		expect(t, name, loadVariables(t, name+"=1").Warnings(), []string{name + unknown + "; did you mean " + right + "?"})
	}
	for _, key := range []string{"id", "create.topics", "my.own.note"} {
		expect(t, key, load(t, key+"=1").Warnings(), []string{key + unknown})
	}
}

func TestAZooKeeperEraFileIsToldWhatToChange(t *testing.T) {
	const old = `broker.id=2
listeners=PLAINTEXT://:9092
advertised.host.name=b
inter.broker.protocol.version=2.8
zookeeper.connection.timeout.ms=18000
`
	_, err := Load(Sources{File: writeFile(t, old+"zookeeper.connect=zk:2181")})
	if err == nil || !strings.Contains(err.Error(), "remove the setting to run alone") || !strings.Contains(err.Error(), keyVoters+"=ID@HOST:9093") {
		t.Fatalf("got %v", err)
	}

	// Either piece of advice is all that it takes.
	for line, seeds := range map[string][]Seed{
		"":                               {{2, "localhost:9093"}},
		keyVoters + "=1@a:9093,2@b:9093": {{1, "a:9093"}, {2, "b:9093"}},
	} {
		c := mustLoad(t, Sources{File: writeFile(t, old+line), Hostname: "b"})
		expect(t, "seeds", c.Seeds(), seeds)
		expect(t, "warnings", c.Warnings(), []string{
			"advertised.host.name: is from Kafka with ZooKeeper and is ignored; write advertised.listeners=PLAINTEXT://host:port",
			"inter.broker.protocol.version: is from Kafka with ZooKeeper and is ignored; remove it",
			"zookeeper.connection.timeout.ms: is from Kafka with ZooKeeper and is ignored; remove it",
		})
	}
}
