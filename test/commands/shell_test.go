package commands

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }

// shell runs commands against one cluster.
type shell struct {
	*testing.T
	nodes   *proc.Cluster
	servers string
	flags   []string // for every command
}

func start(t *testing.T, nodes int, settings ...string) shell {
	t.Parallel()
	layout := proc.Layout{Combined: nodes, Settings: map[string]string{"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1", "group.initial.rebalance.delay.ms": "0"}}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		layout.Settings[key] = value
	}
	c := proc.StartCluster(t, layout)
	return shell{T: t, nodes: c, servers: strings.Join(c.Bootstrap(), ",")}
}

// command splits line at its blanks.
func (s shell) command(line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.Context(), proc.Patience)
	s.Cleanup(cancel)
	return exec.CommandContext(ctx, s.nodes.Node(1).Binary, slices.Concat(strings.Fields(line), s.flags, []string{"--bootstrap-server", s.servers})...)
}

func (s shell) finish(cmd *exec.Cmd) (status int, stdout, stderr string) {
	s.Helper()
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errOut.String()
}

func (s shell) run(line string, input ...string) (status int, stdout, stderr string) {
	s.Helper()
	cmd := s.command(line)
	if len(input) > 0 {
		cmd.Stdin = strings.NewReader(input[0])
	}
	return s.finish(cmd)
}

// ok returns the output of a command that must succeed.
func (s shell) ok(line string, input ...string) string {
	s.Helper()
	status, stdout, stderr := s.run(line, input...)
	if status != 0 {
		s.Fatalf("%s: status %d: %s", line, status, stderr)
	}
	return stdout
}

// fails wants a status, and one line of error that holds phrase.
func (s shell) fails(wantStatus int, phrase, line string, input ...string) {
	s.Helper()
	status, _, stderr := s.run(line, input...)
	if status != wantStatus || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, phrase) {
		s.Errorf("%s: status %d and %q, want %d and one line with %q", line, status, stderr, wantStatus, phrase)
	}
}

func (s shell) want(got, want any) {
	s.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("-want +got:\n%s", diff)
	}
}

// shows wants each phrase in the output, whatever the width of its columns.
func (s shell) shows(line string, phrases ...string) {
	s.Helper()
	output := s.ok(line)
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(output), " "), phrase) {
			s.Errorf("%s: no %q in:\n%s", line, phrase, output)
		}
	}
}

func (s shell) decode(line string, into any) {
	s.Helper()
	s.must(json.Unmarshal([]byte(s.ok(line+" --json")), into))
}

func (s shell) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s shell) client(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(s.nodes.Bootstrap()...))...)
	s.must(err)
	s.Cleanup(client.Close)
	return client
}

// spawn starts a command that keeps running.
func (s shell) spawn(line string) *proc.Process {
	p, err := proc.Spawn(s.command(line))
	s.must(err)
	s.Cleanup(p.Kill)
	return p
}

func (s shell) await(phrase string, output func() string) {
	s.Helper()
	s.must(proc.Await(func() error {
		if got := output(); !strings.Contains(got, phrase) {
			return fmt.Errorf("no %q in %q", phrase, got)
		}
		return nil
	}))
}
