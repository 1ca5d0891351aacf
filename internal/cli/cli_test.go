package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// output collects what is written, and reports the write that holds a cue.
type output struct {
	strings.Builder
	cue   string
	onCue func()
}

func (o *output) Write(p []byte) (int, error) {
	if o.cue != "" && strings.Contains(string(p), o.cue) {
		o.onCue()
	}
	return o.Builder.Write(p)
}

// run runs a command, and asks it to stop once it has printed cue.
func run(t *testing.T, cue string, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	ctx, signal := context.WithTimeout(t.Context(), time.Minute)
	defer signal()
	out, errOut := &output{cue: cue, onCue: signal}, &output{cue: cue, onCue: signal}
	status = Run(ctx, Process{Args: args, Environ: []string{"KAFKA_HIGHWATER_HTTP_ADDRESS="}, Stdout: out, Stderr: errOut})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Errorf("%q was never printed", cue)
	}
	return status, out.String(), errOut.String()
}

// listen occupies a loopback port until it is closed or the test ends.
func listen(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// nodeFile writes the settings of a node on free ports.
func nodeFile(t *testing.T) (path, clients, controller string) {
	t.Helper()
	a, b := listen(t), listen(t)
	defer a.Close()
	defer b.Close()
	path = filepath.Join(t.TempDir(), "server.properties")
	content := fmt.Sprintf("listeners=PLAINTEXT://%s,CONTROLLER://%s\nlog.dirs=%s\nnum.io.threads=8\n", a.Addr(), b.Addr(), t.TempDir())
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path, a.Addr().String(), b.Addr().String()
}

func TestServeSaysWhereToConnectAndStopsCleanly(t *testing.T) {
	file, clients, _ := nodeFile(t)
	status, stdout, stderr := run(t, "is serving", "serve", file, "--override", "node.id=7")
	if want := "Highwater node 7 is serving. Clients connect to " + clients + " (PLAINTEXT).\n"; status != 0 || stdout != want {
		t.Errorf("got status %d and %q, want 0 and %q; the log:\n%s", status, stdout, want, stderr)
	}
	if !strings.Contains(stderr, "WARN num.io.threads: ") {
		t.Errorf("no warning of the ignored setting in:\n%s", stderr)
	}
}

func TestANodeThatStillWaitsForItsQuorumStopsCleanly(t *testing.T) {
	file, _, controller := nodeFile(t)
	voters := fmt.Sprintf("controller.quorum.voters=1@%s,2@%s", controller, listen(t).Addr())
	if status, stdout, stderr := run(t, "INFO starting", "serve", file, "--override", voters); status != 0 || stdout != "" {
		t.Errorf("got status %d and %q; the log:\n%s", status, stdout, stderr)
	}
}

func TestAFailureIsOneLineAndItsStatus(t *testing.T) {
	file, _, controller := nodeFile(t)
	taken := listen(t).Addr().String()
	for want, args := range map[string][]string{
		"(did you mean dev or serve or user?)": {"serv"},
		"`broker serve --help`":                {"serve", "--port", "1"},
		"one settings file":                    {"serve", file, "node.id=1"},
		"missing.properties":                   {"serve", "missing.properties"},
		"node.id: ":                            {"serve", file, "--override", "node.id=one"},
		taken:                                  {"serve", file, "--override", "listeners=PLAINTEXT://" + taken + ",CONTROLLER://" + controller},
		file:                                   {"serve", file, "--override", "log.dirs=" + filepath.Join(file, "data")},
	} {
		status, stdout, stderr := run(t, "", args...)
		wantStatus := exitFailed
		if strings.Contains(stderr, "--help") {
			wantStatus = exitUsage
		}
		if status != wantStatus || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%v: got status %d, %q and %q; want %d and one line with %q", args, status, stdout, stderr, wantStatus, want)
		}
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	if status, stdout, _ := run(t, "", "version"); status != 0 || !strings.HasPrefix(stdout, "Highwater dev (go") {
		t.Errorf("got status %d and %q", status, stdout)
	}
}
