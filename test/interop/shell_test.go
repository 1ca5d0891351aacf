package interop

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"highwater/test/proc"
)

// shell runs Kafka's tools against a cluster. A command is the name of a tool
// and its arguments, with spaces between; one that may hold spaces goes in more.
type shell struct {
	t       *testing.T
	cluster *proc.Cluster
	helper  franz // prepares what a test is not about; the tools take its route
}

// newShell starts a cluster for a test whose changes would disturb others.
func newShell(t *testing.T, layout proc.Layout) shell {
	c := proc.StartCluster(t, layout)
	return shell{t, c, franz{inTheClear(c)}}
}

// file returns the path of a new file with that content.
func (sh shell) file(content string) string { return newFile(sh.t, []byte(content)) }

func newFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "input")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

func (sh shell) run(command string, more ...string) printout {
	sh.t.Helper()
	return sh.pipe("", command, more...)
}

func (sh shell) pipe(input, command string, more ...string) printout {
	sh.t.Helper()
	p, err := sh.try(input, command, more)
	if err != nil {
		sh.t.Fatalf("%v, in %s", err, p)
	}
	return p
}

// fail runs a command that must end with an error.
func (sh shell) fail(command string) printout {
	sh.t.Helper()
	p, err := sh.try("", command, nil)
	if err == nil {
		sh.t.Fatalf("no failure in %s", p)
	}
	return p
}

func (sh shell) try(input, command string, more []string) (printout, error) {
	words := strings.Fields(command)
	args := slices.Concat(words[1:], more)
	if !slices.Contains(args, "--bootstrap-controller") {
		args = slices.Insert(args, 0, "--bootstrap-server", sh.helper.bootstrap[0])
	}
	if sh.helper.protocol() != "PLAINTEXT" {
		args = append(args, "--command-config", sh.file(strings.Join(sh.helper.forJava().pairs(), "\n")))
	}
	if words[0] == "cluster" { // which takes the address after its subcommand
		args = slices.Concat(args[2:], args[:2])
	}
	output, err := runKafkaTool(sh.t, words[0], input, args...)
	p := printout{t: sh.t, command: command}
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) > 0 {
			p.lines = append(p.lines, strings.Join(fields, " "))
		}
	}
	return p, err
}

func (sh shell) createTopic(name string, partitions int) {
	must(sh.t, sh.helper.createTopic(patiently(sh.t), newTopic{name, partitions, len(sh.cluster.Brokers)}))
}

// produce writes to partition 0.
func (sh shell) produce(topic string, count int) {
	must(sh.t, sh.helper.produce(patiently(sh.t), write{topic, 0, "none", "all", compressibleValues(topic, count)}))
}

// printout is what a tool printed, with no empty lines and single spaces between columns.
type printout struct {
	t       *testing.T
	command string
	lines   []string
}

func (p printout) String() string { return p.command + ":\n" + strings.Join(p.lines, "\n") }

func (p printout) is(lines ...string) {
	p.t.Helper()
	if diff := cmp.Diff(lines, p.lines, cmpopts.EquateEmpty()); diff != "" {
		p.t.Errorf("%s (-want +got):\n%s", p.command, diff)
	}
}

// has checks that each pattern matches a whole line.
func (p printout) has(patterns ...string) {
	p.t.Helper()
	if missing := slices.DeleteFunc(patterns, p.matches); len(missing) > 0 {
		p.t.Errorf("no line matches %q in %s", missing, p)
	}
}

func (p printout) lacks(pattern string) {
	p.t.Helper()
	if p.matches(pattern) {
		p.t.Errorf("a line matches %q in %s", pattern, p)
	}
}

func (p printout) matches(pattern string) bool {
	return slices.ContainsFunc(p.lines, regexp.MustCompile("^(?:"+pattern+")$").MatchString)
}
