package cli

import (
	"strings"
	"testing"
)

func TestAddScramKeepsKafkasQuoting(t *testing.T) {
	got, err := asInitialUsers([]string{`SCRAM-SHA-256=[name="a",password="b\n"c"]`, `SCRAM-SHA-512=[name=a,password=b=]]`})
	if want := `SCRAM-SHA-256=[name="a",password="b\\n\"c"],SCRAM-SHA-512=[name="a",password="b=]"]`; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	for _, bad := range []string{"hush", "SCRAM-SHA-256=[]", "SCRAM-SHA-1=[name=a,password=hush]", "SCRAM-SHA-256=[name=a,password=x,hush]"} {
		status, _, stderr := run(t, "", "kafka-tool", "kafka-storage", "format", "-t", "id", "-S", bad)
		if status != exitUsage || !strings.Contains(stderr, "--add-scram") || strings.Contains(stderr, "hush") {
			t.Errorf("%s: status %d and %q", bad, status, stderr)
		}
	}
}
