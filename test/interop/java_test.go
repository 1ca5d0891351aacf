package interop

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"highwater/test/proc"
)

// quickJVM trades peak speed for a fast start and a small heap.
var quickJVM = []string{"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xshare:auto", "-Xmx192m"}

// java prepares to run a class of Apache Kafka's, or the driver.
func java(t *testing.T, class string, args ...string) *exec.Cmd {
	return jvm(t, cached(t, "kafka/driver")+":"+jars(t, "kafka"), class, args...)
}

// jars returns the class path of what jars.sh has fetched under a name.
func jars(t *testing.T, name string) string { return filepath.Join(cached(t, name+"/lib"), "*") }

func jvm(t *testing.T, classPath, class string, args ...string) *exec.Cmd {
	// Codecs unpack native libraries, which a killed JVM would leave behind.
	options := []string{"-Djava.io.tmpdir=" + t.TempDir(), "-cp", classPath, class}
	return exec.Command("java", slices.Concat(quickJVM, options, args)...)
}

func connectJava(t *testing.T, r route) client {
	return startDriver(t, java(t, "Driver", r.forJava().json()))
}

// toolClasses are what Kafka's scripts start, by the scripts' names.
var toolClasses = map[string]string{
	"acls":                "org.apache.kafka.tools.AclCommand",
	"cluster":             "org.apache.kafka.tools.ClusterTool",
	"configs":             "org.apache.kafka.tools.ConfigCommand",
	"console-consumer":    "org.apache.kafka.tools.consumer.ConsoleConsumer",
	"console-producer":    "org.apache.kafka.tools.ConsoleProducer",
	"consumer-groups":     "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
	"delete-records":      "org.apache.kafka.tools.DeleteRecordsCommand",
	"dump-log":            "org.apache.kafka.tools.DumpLogSegments",
	"features":            "org.apache.kafka.tools.FeatureCommand",
	"get-offsets":         "org.apache.kafka.tools.GetOffsetShell",
	"leader-election":     "org.apache.kafka.tools.LeaderElectionCommand",
	"metadata-quorum":     "org.apache.kafka.tools.MetadataQuorumCommand",
	"reassign-partitions": "org.apache.kafka.tools.reassign.ReassignPartitionsCommand",
	"log-dirs":            "org.apache.kafka.tools.LogDirsCommand",
	"topics":              "org.apache.kafka.tools.TopicCommand",
	"transactions":        "org.apache.kafka.tools.TransactionsCommand",
}

// runKafkaTool returns all that a tool prints, and how it ended.
func runKafkaTool(t *testing.T, tool, input string, args ...string) (string, error) {
	cmd := java(t, toolClasses[tool], args...)
	cmd.Stdin = strings.NewReader(input)
	p, err := proc.Spawn(cmd)
	must(t, err)
	err = p.Wait(proc.Patience)
	return p.Output(), err
}
