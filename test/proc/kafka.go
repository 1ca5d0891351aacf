package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// kafkaJVMFlags are the heap and the flags that Kafka's own start script gives a broker.
var kafkaJVMFlags = strings.Fields(`-Xmx1G -Xms1G -server -XX:+UseG1GC -XX:MaxGCPauseMillis=20
	-XX:InitiatingHeapOccupancyPercent=35 -XX:+ExplicitGCInvokesConcurrent -XX:MaxInlineLevel=15 -Djava.awt.headless=true`)

// smallJVMFlags trade speed under load for a quick start and little memory.
var smallJVMFlags = strings.Fields("-Xmx512M -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xshare:auto")

// keepCompilerThreads stops idle ones from ending, and taking their CompilerTime with them.
const keepCompilerThreads = "-XX:-UseDynamicNumberOfCompilerThreads"

// kafkaClusterID is any 16 bytes in base64. These clusters never meet.
const kafkaClusterID = "cmVmZXJlbmNlLWthZmthIQ"

// Kafka is Apache Kafka's class path.
type Kafka string

// FetchKafka downloads Apache Kafka, unless it is there already. It needs Maven and Java.
func FetchKafka() (Kafka, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	if output, err := exec.Command(filepath.Join(root, "test/interop/jars.sh"), "kafka").CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching Apache Kafka: %w\n%s", err, output)
	}
	return Kafka(filepath.Join(root, ".cache/kafka/lib/*")), nil
}

// New configures a cluster of Apache Kafka, with the settings that one of ours
// would get. Its nodes have no HTTP address.
func (k Kafka) New(dir string, layout Layout) (*Cluster, error) {
	return k.configure(dir, layout, kafkaJVMFlags)
}

// NewSmall is New for a Kafka whose speed is not measured.
func (k Kafka) NewSmall(dir string, layout Layout) (*Cluster, error) {
	return k.configure(dir, layout, smallJVMFlags)
}

func (k Kafka) configure(dir string, layout Layout, jvmFlags []string) (*Cluster, error) {
	c, err := New("", dir, layout)
	if err != nil {
		return nil, err
	}
	for _, n := range c.Nodes {
		delete(n.Settings, "highwater.http.address")
		n.command = func(n *Node) (*exec.Cmd, error) { return k.serve(n, jvmFlags) }
	}
	return c, nil
}

// serve formats the node's storage, if that is new.
func (k Kafka) serve(n *Node, jvmFlags []string) (*exec.Cmd, error) {
	var properties strings.Builder
	for _, key := range slices.Sorted(maps.Keys(n.Settings)) {
		fmt.Fprintf(&properties, "%s=%s\n", key, n.Settings[key])
	}
	file := filepath.Join(n.Dir, "server.properties")
	if err := os.WriteFile(file, []byte(properties.String()), 0o644); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(n.LogDir(), "meta.properties")); errors.Is(err, fs.ErrNotExist) {
		format := exec.Command("java", "-XX:TieredStopAtLevel=1", "-cp", string(k), "kafka.tools.StorageTool", "format", "-t", kafkaClusterID, "-c", file)
		if founder := n.Settings[quorumBootstrap]; founder == n.ControllerAddress {
			format.Args = append(format.Args, "--standalone")
		} else if founder != "" {
			format.Args = append(format.Args, "--no-initial-controllers")
		}
		if err := run(format); err != nil {
			return nil, fmt.Errorf("formatting: %w", err)
		}
	}
	return exec.Command("java", slices.Concat(jvmFlags, []string{keepCompilerThreads, "-cp", string(k), "kafka.Kafka", file})...), nil
}
