package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"highwater/config"
)

// runConfigCheck checks a file with that content, in a directory that must stay empty.
func runConfigCheck(t *testing.T, content string, environ []string, flags ...string) (status int, stdout, stderr string) {
	t.Helper()
	args := append([]string{"config", "check"}, flags...)
	if content != "" {
		path := filepath.Join(t.TempDir(), "server.properties")
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	data := t.TempDir()
	var out, errOut strings.Builder
	status = Run(t.Context(), Process{Args: args, Environ: append(environ, "KAFKA_LOG_DIRS="+data), Stdout: &out, Stderr: &errOut})
	if written, _ := os.ReadDir(data); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
	return status, out.String(), errOut.String()
}

func TestConfigCheckShowsEverySettingWithItsSource(t *testing.T) {
	status, stdout, stderr := runConfigCheck(t, "node.id=4\nnum.partitions=2\nlog.retention.hours=1\nnum.io.threads=8\nbroker.rak=a\nbroker.rack=\\u001b[2J\n",
		[]string{"KAFKA_CFG_NUM_PARTITIONS=3"}, "--override", "num.replica.fetchers=5")
	if status != 0 || stderr != "" {
		t.Fatalf("got status %d and %q", status, stderr)
	}
	lines := strings.Split(regexp.MustCompile(" +").ReplaceAllString(stdout, " "), "\n")
	for _, want := range []string{
		"node.id file 4",
		"num.partitions KAFKA_CFG_NUM_PARTITIONS 3",
		"num.replica.fetchers --override 5",
		"default.replication.factor default 1",
		"log.retention.ms derived 3600000",
		"listeners derived PLAINTEXT://localhost:9092,CONTROLLER://localhost:9093",
		"num.io.threads file (ignored) 8",
		`broker.rack file \x1b[2J`,
		"Warning: broker.rak: is not a known setting and is ignored; did you mean broker.rack?",
		"The settings are valid, with 2 warnings.",
	} {
		if !slices.Contains(lines, want) {
			t.Errorf("no line %q in:\n%s", want, stdout)
		}
	}
}

func TestConfigCheckHidesSecrets(t *testing.T) {
	const file = `ssl.key.password=hunter2${x
ssl.keystore.key=hunter2
delegation.token.secret.key=hunter2
listener.name.a.plain.sasl.jaas.config=Module required password="hunter2"
user_admin="hunter2";
ssl.key.pasword=hunter2
confluent.license=hunter2
`
	environ := []string{"KAFKA_CLIENT_PASSWORDS=hunter2", "KAFKA_SASL_JAAS_CONFIG=hunter2", "KAFKA_CFG_SASL_JAAS_CONFIG=hunter22"}
	for _, flags := range [][]string{nil, {"--json"}} {
		status, stdout, stderr := runConfigCheck(t, file, environ, append(flags, "--override", "ssl.truststore.password=hunter2")...)
		if status != 0 || strings.Contains(stdout+stderr, "hunter2") || strings.Count(stdout, "hidden") != 10 {
			t.Errorf("%v: got status %d, want 0 and ten hidden values:\n%s%s", flags, status, stdout, stderr)
		}
	}
}

func TestConfigCheckPrintsJSONAndNeedsNoFile(t *testing.T) {
	status, stdout, _ := runConfigCheck(t, "", []string{"KAFKA_NODE_ID=4"}, "--json")
	var report configReport
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		t.Fatal(err)
	}
	want := config.Entry{Name: "node.id", Value: "4", Source: "KAFKA_NODE_ID"}
	if status != 0 || !report.Valid || report.Warnings == nil || !slices.Contains(report.Settings, want) {
		t.Errorf("got status %d and:\n%s", status, stdout)
	}
}

func TestConfigCheckTellsWrongSettingsFromOtherFailures(t *testing.T) {
	for _, tc := range []struct {
		content        string
		args           []string
		status         int
		stdout, stderr string
	}{
		{"node.id=one", nil, exitProblem, "", "broker: node.id: "},
		{"node.id=one", []string{"--json"}, exitProblem, `"valid": false`, "broker: node.id: "},
		{"", []string{"missing.properties"}, exitFailed, "", "missing.properties"},
		{"", []string{""}, exitUsage, "", "FILE is empty"},
		{"", []string{"a", "b"}, exitUsage, "", "--help"},
	} {
		status, stdout, stderr := runConfigCheck(t, tc.content, nil, tc.args...)
		if status != tc.status || !strings.Contains(stdout, tc.stdout) || !strings.Contains(stderr, tc.stderr) || strings.Count(stderr, "\n") != 1 {
			t.Errorf("%+v: got status %d, %q and %q", tc, status, stdout, stderr)
		}
	}
}

func TestConfigCheckOpensTheStores(t *testing.T) {
	const file = `highwater.http.ssl.enable=true
ssl.keystore.location=/nowhere/node.p12
`
	if status, _, stderr := runConfigCheck(t, file, nil); status != 3 || !strings.Contains(stderr, "ssl.keystore.location: open /nowhere/node.p12") {
		t.Errorf("got status %d and %q", status, stderr)
	}
}
