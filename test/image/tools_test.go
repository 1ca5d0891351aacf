//go:build packaging

package image

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestHealthChecksPassOnlyWhileTheBrokerServes(t *testing.T) {
	const server = " --bootstrap-server localhost:9092"
	checks := map[string]string{
		"kafka-topics --list" + server:                            "^$",
		"kafka-topics.sh --list" + server:                         "^$",
		"/opt/kafka/bin/kafka-topics.sh --list" + server:          "^$",
		"/opt/bitnami/kafka/bin/kafka-topics.sh --list" + server:  "^$",
		"/opt/kafka/bin/kafka-broker-api-versions.sh" + server:    `Fetch\(1\): \d+ to \d+`,
		"kafka-broker-api-versions --bootstrap-server=kafka:9092": `Metadata\(3\): 0 to \d+`,
		"/opt/kafka/bin/kafka-cluster.sh cluster-id" + server:     `^Cluster ID: \S+$`,
		"nc -z localhost 9092":                                    "^$",
		"nc -vz -w 2 kafka 9092":                                  "succeeded",
	}
	c := create(t, "compat")
	c.start()
	c.awaitHealthy()
	for line, pattern := range checks {
		wantMatch(t, c.shell(line), pattern)
	}
	c.stop()
	// Side by side, as each may wait a while for an answer.
	var tries []string
	for line := range checks {
		tries = append(tries, "("+line+" 2>/dev/null; echo status $?) &")
	}
	wantMatch(t, c.shell(strings.Join(tries, " ")+" wait")+"\n", fmt.Sprintf("^(status 1\n){%d}$", len(checks)))
}

func TestAnInitContainerManagesTopics(t *testing.T) {
	broker := create(t, "compat", "KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://kafka:9092")
	broker.start()
	broker.awaitHealthy()

	const topics = "kafka-topics --bootstrap-server kafka:9092 "
	const createOrders = topics + "--create --topic orders --partitions 2 --replication-factor 1 --config cleanup.policy=compact,delete"
	c := create(t, "compat")
	c.shell(createOrders)
	c.wantFailure(createOrders, "exists")
	c.shell(createOrders + " --if-not-exists")
	c.shell(topics + "--alter --topic orders --partitions 3")
	wantMatch(t, c.shell(topics+"--describe --topic orders"), "compact,delete")
	wantMatch(t, output(t, exec.Command("kcat", "-L", "-b", outside+":9092")), `"orders" with 3 partitions`)
	wantMatch(t, c.shell(topics+"--list --exclude-internal"), "^orders$")

	for line, reason := range map[string]string{
		topics + "--describe --topic absent":                      "absent",
		topics + "--create --topic t --replica-assignment 1":      "--replica-assignment",
		topics + "--list --command-config client.properties":      "--command-config",
		topics + "--delete --topic orders --partitions 1":         "--partitions is not supported with --delete",
		topics + "--create --topic t --topic u":                   "--topic, once",
		topics + "--list --delete --topic orders":                 "exactly one",
		"kafka-cluster unregister --id 1":                         "unknown command",
		"kafka-storage format -t id --add-scram SCRAM-SHA-256=[]": "--add-scram",
		"nc -l 9092": "supports only",
	} {
		c.wantFailure(line, reason)
	}
	wantMatch(t, c.shell(topics+"--list"), "^orders$")
	c.shell(topics + "--delete --topic orders")
	wantMatch(t, c.shell(topics+"--list"), "^$")
}

func TestFormatGivesANewClusterItsUsers(t *testing.T) {
	c := create(t, "compat")
	c.start("sh", "-c", "kafka-storage format -c /etc/kafka/kafka.properties -t id --add-scram 'SCRAM-SHA-512=[name=first,password=pw]'"+
		" && exec kafka-server-start /etc/kafka/kafka.properties")
	c.awaitHealthy()
	wantMatch(t, c.shell("broker user list"), "first +SCRAM-SHA-512")
}

func TestFormatNamesANewClusterAndLeavesAnOldOne(t *testing.T) {
	const format = "kafka-storage format -c /etc/kafka/kafka.properties -t "
	var volume string
	for _, id := range []string{"first", "second"} {
		c := create(t, "compat")
		if volume == "" {
			volume = c.newVolume("/var/lib/kafka/data")
		} else {
			c.mount(volume, "/var/lib/kafka/data")
			c.wantFailure(format+id, "formatted already")
		}
		c.start("sh", "-c", format+id+" --ignore-formatted && exec kafka-server-start /etc/kafka/kafka.properties")
		c.awaitHealthy()
		wantMatch(t, c.shell("kafka-cluster cluster-id"), "^Cluster ID: first$")
		c.stop()
	}
}
