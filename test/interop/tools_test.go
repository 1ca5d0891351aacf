package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestKafkasTools(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	for name, test := range map[string]func(shell){
		"topics":                         topicsTool,
		"configs":                        configsTool,
		"console producer and consumer":  consoleTools,
		"consumer-groups classic":        func(sh shell) { groupsTool(sh, "classic") },
		"consumer-groups consumer":       func(sh shell) { groupsTool(sh, "consumer") },
		"get-offsets and delete-records": offsetTools,
		"broker-loggers":                 loggersTool,
		"log-dirs":                       logDirsTool,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(shell{t, c, franz{inTheClear(c)}})
		})
	}
}

func topicsTool(sh shell) {
	const create = "topics --create --topic orders --partitions 2 --replication-factor 3 --config retention.ms=86400000"
	sh.run(create).has(`Created topic orders\.`)
	sh.fail(create).has(`Error while executing topic command : Topic 'orders' already exists\.`)
	sh.run("topics --alter --topic orders --partitions 3")
	sh.run("topics --describe --topic orders").has(
		`Topic: orders TopicId: \S{22} PartitionCount: 3 ReplicationFactor: 3 Configs: .*retention.ms=86400000.*`,
		`Topic: orders Partition: 0 Leader: \d Replicas: \d,\d,\d Isr: \d,\d,\d .*`,
		`Topic: orders Partition: 2 Leader: \d Replicas: \d,\d,\d Isr: \d,\d,\d .*`)
	sh.run("topics --list").has(`orders`)
	sh.run("topics --delete --topic orders")
	sh.run("topics --list").lacks(`orders`)
}

func loggersTool(sh shell) {
	const loggers = "configs --entity-type broker-loggers --entity-name 2 "
	sh.run(loggers + "--alter --add-config storage=DEBUG,groups=WARN").has(`Completed updating config for broker-logger 2\.`)
	sh.run(loggers + "--alter --delete-config groups")
	sh.run(loggers+"--describe").has(`root=INFO sensitive=false .*`, `storage=DEBUG sensitive=false .*`, `groups=INFO sensitive=false .*`)
	sh.fail(loggers + "--alter --add-config storage=LOUD").has(`.*InvalidConfigurationException: .*is no level.*`)
}

func configsTool(sh shell) {
	sh.createTopic("tuned", 1)
	sh.run("configs --topic tuned --alter --add-config retention.ms=60000,cleanup.policy=[compact,delete]").
		has(`Completed updating config for topic tuned\.`)
	sh.fail("configs --topic tuned --alter --add-config retention.hours=1").
		has(`.*InvalidConfigurationException: .*retention\.hours.*`)
	sh.run("configs --topic tuned --alter --delete-config retention.ms")
	sh.run("configs --broker-defaults --alter --add-config message.max.bytes=2000000")
	sh.run("configs --topic tuned --describe --all").has(
		`cleanup.policy=compact,delete sensitive=false synonyms=\{DYNAMIC_TOPIC_CONFIG:cleanup.policy=compact,delete, .*`,
		`max.message.bytes=2000000 sensitive=false synonyms=\{DYNAMIC_DEFAULT_BROKER_CONFIG:message.max.bytes=2000000, .*`,
		`retention.ms=604800000 sensitive=false .*`)

	sh.run("configs --broker 2 --alter --add-config message.max.bytes=3000000")
	sh.run("configs --broker 2 --describe --all").has(
		`message.max.bytes=3000000 sensitive=false synonyms=\{DYNAMIC_BROKER_CONFIG:message.max.bytes=3000000, DYNAMIC_DEFAULT_.*`,
		`node.id=2 sensitive=false synonyms=\{STATIC_BROKER_CONFIG:node.id=2.*`,
		`default.replication.factor=\d .*`)

	sh.run("configs --group patient --alter --add-config consumer.session.timeout.ms=50000")
	sh.run("configs --entity-type groups --describe").has(
		`Dynamic configs for group patient are:`,
		`consumer.session.timeout.ms=50000 sensitive=false synonyms=\{DYNAMIC_GROUP_CONFIG:.*`)
}

func consoleTools(sh shell) {
	const read = "console-consumer --topic typed --group reader --from-beginning --formatter-property print.key=true --formatter-property print.offset=true"
	sh.createTopic("typed", 1)
	sh.pipe("a\tone\nb\ttwo\n", "console-producer --topic typed --reader-property parse.key=true").is()
	sh.run(read+" --max-messages 1").has("Offset:0 a one", "Processed a total of 1 messages")
	sh.run(read+" --max-messages 1 --command-property group.protocol=consumer").is("Offset:1 b two", "Processed a total of 1 messages")
}

func groupsTool(sh shell, protocol string) {
	story := newGroupStory(sh.t, sh.cluster, sh.helper, "watched", protocol)
	topic, group := story.topic, story.live()
	tool := "consumer-groups --group " + group
	sh.createTopic(topic, sharedPartitions)
	m := story.join(sh.t, group)
	story.produceRound(sh.t)
	story.expectRound(sh.t, group, exactlyOnce, m)

	sh.run("consumer-groups --list --type --state").has(fmt.Sprintf(`%s (?i:%s) Stable`, group, protocol))
	sh.run(tool + " --describe").has(fmt.Sprintf(`%s %s 3 10 10 0 \S+ /127.0.0.1 kgo`, group, topic))
	sh.run(tool + " --describe --members --verbose").has(fmt.Sprintf(`%s \S+ /127.0.0.1 kgo 4 .*%s:0,1,2,3.*`, group, topic))
	must(sh.t, m.leave(patiently(sh.t)))

	sh.run(tool + " --reset-offsets --all-topics --shift-by -3 --execute").has(fmt.Sprintf(`%s %s 3 7`, group, topic))
	sh.run(tool+" --describe").has(
		fmt.Sprintf(`Consumer group '%s' has no active members\.`, group),
		fmt.Sprintf(`%s %s 3 7 10 3 - - -`, group, topic))
	sh.run(tool + " --delete").has(`Deletion of requested consumer groups \('` + group + `'\) was successful\.`)
}

func offsetTools(sh shell) {
	sh.createTopic("trimmed", 2)
	sh.produce("trimmed", 10)
	plan := filepath.Join(sh.t.TempDir(), "plan.json")
	must(sh.t, os.WriteFile(plan, []byte(`{"version": 1, "partitions": [
		{"topic": "trimmed", "partition": 0, "offset": 4},
		{"topic": "trimmed", "partition": 1, "offset": 1}]}`), 0o644))

	sh.run("get-offsets --topic trimmed").is("trimmed:0:10", "trimmed:1:0")
	sh.run("delete-records --offset-json-file", plan).has(
		`partition: trimmed-0 low_watermark: 4`,
		`partition: trimmed-1 error: .*OffsetOutOfRangeException.*`)
	sh.run("get-offsets --topic trimmed --time earliest").is("trimmed:0:4", "trimmed:1:0")
}

func logDirsTool(sh shell) {
	type replica struct {
		Partition string
		Size      int
	}
	var report struct {
		Brokers []struct {
			Broker  int32
			LogDirs []struct {
				LogDir     string
				Error      *string
				Partitions []replica
			}
		}
	}
	sh.createTopic("sized", 1)
	sh.produce("sized", 10)
	lines := sh.run("log-dirs --describe --topic-list sized").lines
	must(sh.t, json.Unmarshal([]byte(lines[len(lines)-1]), &report))
	if len(report.Brokers) != len(sh.cluster.Brokers) {
		sh.t.Fatalf("brokers are missing from %q", lines)
	}
	for _, broker := range report.Brokers {
		node := sh.cluster.Node(broker.Broker)
		log, err := node.LogBytes("sized", 0)
		must(sh.t, err)
		want, dirs := []replica{{"sized-0", len(log)}}, broker.LogDirs
		if len(dirs) != 1 || dirs[0].LogDir != node.LogDir() || dirs[0].Error != nil || !slices.Equal(dirs[0].Partitions, want) {
			sh.t.Errorf("broker %d reports %+v, want %v in %s", node.ID, dirs, want, node.LogDir())
		}
	}
}
