package interop

import (
	"os"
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
	root, err := proc.Root()
	must(t, err)
	cache := filepath.Join(root, ".cache", "kafka")
	if _, err := os.Stat(filepath.Join(cache, "driver")); err != nil {
		t.Fatalf("start these tests with run.sh: %v", err)
	}
	classPath := filepath.Join(cache, "driver") + ":" + filepath.Join(cache, "lib", "*")
	// Codecs unpack native libraries, which a killed JVM would leave behind.
	options := []string{"-Djava.io.tmpdir=" + t.TempDir(), "-cp", classPath, class}
	return exec.Command("java", slices.Concat(quickJVM, options, args)...)
}

func connectJava(t *testing.T, bootstrap []string) client {
	return startDriver(t, java(t, "Driver", strings.Join(bootstrap, ",")))
}

// runKafkaTool returns all that a tool prints, and how it ended.
func runKafkaTool(t *testing.T, tool string, args ...string) (string, error) {
	p, err := proc.Spawn(java(t, "org.apache.kafka.tools."+tool, args...))
	must(t, err)
	err = p.Wait(proc.Patience)
	return p.Output(), err
}
