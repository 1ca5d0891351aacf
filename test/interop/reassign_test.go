package interop

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	"highwater/test/proc"
)

func TestKafkasReassignPartitionsTool(t *testing.T) {
	t.Parallel()
	const topic, records = "moved", 5000
	sh := newShell(t, proc.Layout{Combined: 3, ExtraDisks: 1})
	admin, stayer, newcomer := newAdmin(t, sh.cluster), sh.cluster.Node(2), sh.cluster.Node(3)
	must(t, admin.CreateTopic(topic, nil, []int32{1, 2}))
	// Many batches, since a throttle lets the first one through whole.
	for range 50 {
		sh.produce(topic, records/50)
	}
	log, err := stayer.LogBytes(topic, 0)
	must(t, err)

	sh.run("reassign-partitions --generate --broker-list 2,3 --topics-to-move-json-file",
		sh.file(`{"version": 1, "topics": [{"topic": "moved"}]}`)).has(
		`.*"topic":"moved","partition":0,"replicas":\[1,2\].*`,
		`Proposed partition reassignment configuration`,
		`.*"topic":"moved","partition":0,"replicas":\[(2,3|3,2)\].*`)

	// One replica changes disks, and the new one goes where it would not by itself.
	home := stayer.DirsHolding(topic, 0)[0]
	targets := []string{stayer.LogDirs()[1-slices.Index(stayer.LogDirs(), home)], newcomer.LogDirs()[1]}
	tool := "reassign-partitions --reassignment-json-file " + sh.file(fmt.Sprintf(`{"version": 1, "partitions": [
		{"topic": "moved", "partition": 0, "replicas": [2, 3], "log_dirs": [%q, %q]}]}`, targets[0], targets[1]))
	crawl := func() {
		sh.run(tool+" --execute --throttle 1000 --replica-alter-log-dirs-throttle 1000").has(
			`The inter-broker throttle limit was set to 1000 B/s`,
			`The replica-alter-dir throttle limit was set to 1000 B/s`,
			`Successfully started partition reassignment for moved-0`,
			`Successfully started moving log directory to `+regexp.QuoteMeta(targets[0])+` for replica moved-0 with broker 2`,
			`Successfully started moving log directory to `+regexp.QuoteMeta(targets[1])+` for replica moved-0 with broker 3`)
	}

	crawl()
	sh.run("reassign-partitions --list").has(`moved-0: replicas: [123],[123],[123]\. adding: 3\. removing: 1\.`)
	sh.run(tool+" --verify").has(
		`Reassignment of partition moved-0 is still in progress\.`,
		`Reassignment of replica moved-0-2 is still in progress\.`)
	sh.run("log-dirs --describe --topic-list moved --broker-list 2").has(`.*"offsetLag":[1-9]\d*,"isFuture":true.*`)
	sh.run(tool + " --cancel").has(`Successfully cancelled partition reassignment for: moved-0`)
	sh.run("reassign-partitions --list").is("No partition reassignments found.")
	sh.run("topics --describe --topic moved").has(`Topic: moved Partition: 0 Leader: 1 Replicas: (1,2|2,1) Isr: (1,2|2,1) .*`)
	sh.awaitDirs(stayer, topic, home)
	sh.awaitDirs(newcomer, topic)

	crawl()
	sh.run(tool + " --execute --additional --throttle 100000000 --replica-alter-log-dirs-throttle 100000000")
	must(t, admin.AwaitPlacement(topic, 0, proc.Placement{Leader: 2, Replicas: []int32{2, 3}, ISR: []int32{2, 3}}))
	sh.awaitDirs(sh.cluster.Node(1), topic)
	for i, node := range []*proc.Node{stayer, newcomer} {
		sh.awaitDirs(node, topic, targets[i])
		if moved, err := node.LogBytes(topic, 0); err != nil || !slices.Equal(moved, log) {
			t.Errorf("node %d holds %d bytes that are not the %d written, with error %v", node.ID, len(moved), len(log), err)
		}
	}
	sh.run(tool+" --verify").has(
		`Reassignment of partition moved-0 is completed\.`,
		`Reassignment of replica moved-0-2 completed successfully\.`,
		`Reassignment of replica moved-0-3 completed successfully\.`,
		`Clearing broker-level throttles on brokers 1,2,3`,
		`Clearing topic-level throttles on topic moved`)
	sh.run("configs --entity-type brokers --describe").lacks(`.*(throttled|per\.second).*`)
}

// awaitDirs waits until a node holds partition 0 in just these directories.
func (sh shell) awaitDirs(node *proc.Node, topic string, want ...string) {
	sh.t.Helper()
	must(sh.t, proc.Await(func() error {
		if got := node.DirsHolding(topic, 0); !slices.Equal(got, want) {
			return fmt.Errorf("node %d holds %s in %v, want %v", node.ID, topic, got, want)
		}
		return nil
	}))
}
