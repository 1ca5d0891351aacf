//go:build franzgo

// Package franzgo runs the integration tests of franz-go's pkg/kgo, which run.sh
// has compiled from its module, against our nodes or Apache Kafka's.
//
// We did not write those tests, and they may dial addresses of their own choosing.
// So they run only in a new network namespace, where loopback alone is up.
package franzgo

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"highwater/test/proc"
)

var (
	suite   = flag.String("suite", "", "the `path` of the suite's test binary")
	source  = flag.String("source", "", "the `directory` of its package, which one test reads")
	kafka   = flag.Bool("kafka", false, "test Apache Kafka, for the baseline")
	only    = flag.String("only", "", "run only the suite's tests that match this `pattern`")
	repeat  = flag.Int("repeat", 1, "run each test so many `times`")
	records = flag.Int("records", 50_000, "how many records pass through each chain of groups; the suite's own default is 500000")
	limit   = flag.Duration("limit", 15*time.Minute, "how long the suite may take")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := enterLoopback(); err != nil {
		fmt.Fprintf(os.Stderr, "%v; use make test-franz-go\n", err)
		os.Exit(1)
	}
	proc.Main(m)
}

// enterLoopback raises loopback, if the network namespace is new. In one that
// is, no interface is up.
func enterLoopback() error {
	if *suite == "" || *source == "" {
		return errors.New("no suite is named")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			return fmt.Errorf("%s is up, so this is not a new network namespace", i.Name)
		}
	}
	if output, err := exec.Command("ip", "link", "set", "lo", "up").CombinedOutput(); err != nil {
		return fmt.Errorf("raising loopback: %w: %s", err, output)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
