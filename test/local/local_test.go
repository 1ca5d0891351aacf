// Package local tests the commands that act on this machine, with the real binary.
package local

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"highwater/test/proc"
)

func TestMain(m *testing.M) { proc.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run requires an exit status and some texts of a command, and returns its output.
func run(t *testing.T, n *proc.Node, args []string, status int, texts ...string) string {
	t.Helper()
	cmd := exec.Command(n.Binary, args...)
	cmd.Env = []string{"TMPDIR=" + os.TempDir()}
	output, _ := cmd.CombinedOutput()
	if got := cmd.ProcessState.ExitCode(); got != status {
		t.Errorf("%v: status %d, want %d: %s", args, got, status, output)
	}
	for _, text := range texts {
		if !strings.Contains(string(output), text) {
			t.Errorf("%v: no %q in %s", args, text, output)
		}
	}
	return string(output)
}
