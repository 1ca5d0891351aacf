//go:build franzgo

package franzgo

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"time"

	"highwater/test/proc"
)

// An outcome is how one of the suite's tests ended, in go test's word.
type outcome string

const (
	passed     outcome = "PASS"
	skipped    outcome = "SKIP"
	failed     outcome = "FAIL"
	unfinished outcome = "RUN"
)

// runSuite returns the outcome of each test that began. Of repeated runs, one
// that failed counts.
func runSuite(t *testing.T, environment []string, pattern, logName string) map[string]outcome {
	report, clients := createLog(t, logName), createLog(t, logName+"-clients")
	cmd := exec.Command(*suite, "-test.v", "-test.run", pattern, "-test.count", fmt.Sprint(*repeat), "-test.timeout", limit.String())
	cmd.Env = append(slices.Clone(environment), fmt.Sprint("KGO_TEST_RECORDS=", *records))
	cmd.Dir, cmd.Stdout, cmd.Stderr = *source, report, clients
	p, err := proc.Spawn(cmd)
	must(t, err)
	ending := p.Wait(*limit + time.Minute)
	t.Logf("the suite took %v, and printed %s and %s", time.Since(p.Started).Round(time.Second), report.Name(), clients.Name())

	printed, err := os.ReadFile(report.Name())
	must(t, err)
	outcomes := map[string]outcome{}
	for _, line := range progressLine.FindAllStringSubmatch(string(printed), -1) {
		if test := line[2]; outcomes[test] != failed {
			outcomes[test] = outcome(line[1])
		}
	}
	// Status 1 only repeats that a test has failed. A panic or a timeout gives 2.
	exit, exited := errors.AsType[*exec.ExitError](ending)
	explained := exited && exit.ExitCode() == 1 && slices.Contains(slices.Collect(maps.Values(outcomes)), failed)
	if ending != nil && !explained {
		t.Errorf("the suite: %v", ending)
	}
	return outcomes
}

var progressLine = regexp.MustCompile(`(?m)^ *(?:===|---) (RUN|PASS|SKIP|FAIL):? +(\S+)`)

// createLog makes a file that outlasts the run.
func createLog(t *testing.T, name string) *os.File {
	root, err := proc.Root()
	must(t, err)
	broker := "highwater"
	if *kafka {
		broker = "kafka"
	}
	dir := filepath.Join(root, ".cache", "franz-go", broker)
	must(t, os.MkdirAll(dir, 0o755))
	file, err := os.Create(filepath.Join(dir, name+".log"))
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file
}
