package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"highwater/internal/topicconfig"
)

// FuzzSettings takes each input as a properties file, and its lines as a topic's
// settings. Whatever passes the checks must be safe to read.
func FuzzSettings(f *testing.F) {
	for _, name := range []string{"single.properties", "node1.properties"} {
		sample, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(sample))
	}
	f.Add("listeners=A://[::1]:1,CONTROLLER://:2\nlistener.security.protocol.map=A:SASL_SSL,CONTROLLER:SSL\nsasl.enabled.mechanisms=PLAIN\n")
	f.Add("\ufefflog.retention.hours : 1\\\r\n  2\r\nlog.dirs=\\u0061,b\n")
	f.Add("retention.ms=5\ncleanup.policy=compact,delete\nleader.replication.throttled.replicas=0:1,1:2\n")
	root := f.TempDir()
	path := filepath.Join(root, "server.properties")

	f.Fuzz(func(t *testing.T, text string) {
		for line := range strings.Lines(text) {
			if name, value, _ := strings.Cut(strings.TrimSpace(line), "="); topicconfig.Validate(name, value) == nil {
				topicconfig.Resolve(map[string]string{name: value})
			}
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		cfg, err := Load(Sources{File: path, Hostname: "host", Root: root})
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Fatalf("the error is not one line: %q", err)
			}
			return
		}
		cfg.Effective()
		cfg.Described()
		topicconfig.Resolve(cfg.TopicDefaults())
		if len(cfg.Listeners()) == 0 {
			t.Fatal("a node without a listener passes")
		}
	})
}
