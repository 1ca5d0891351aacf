package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestLaterSourcesWin(t *testing.T) {
	c := mustLoad(t, Sources{
		File:      writeFile(t, "node.id=2\nnum.partitions=2\nnum.replica.fetchers=2\nhighwater.http.address=:1\n"),
		Environ:   []string{"KAFKA_NUM_PARTITIONS=3", "KAFKA_NUM_REPLICA_FETCHERS=3", "KAFKA_HIGHWATER_HTTP_ADDRESS="},
		Overrides: []string{"num.replica.fetchers=9", "num.replica.fetchers=4", "broker.rack=a=b"},
	})
	keys := []string{"default.replication.factor", keyNodeID, "num.partitions", "num.replica.fetchers"}
	for i, key := range keys {
		expect(t, key, c.Int(key), i+1)
		expect(t, key+" is set", c.IsSet(key), i > 0)
	}
	expect(t, "HTTP", c.String(keyHTTPAddress), "")
	expect(t, "rack", c.String("broker.rack"), "a=b")
}

func TestUnreadableFileIsNamed(t *testing.T) {
	for _, path := range []string{
		filepath.Join(t.TempDir(), "missing"),
		t.TempDir(),
		writeFile(t, "\x7fELF\x00\x00"),
		writeFile(t, `log.dirs=C:\users`),
		writeFile(t, strings.Repeat("#", maxFileBytes+1)),
	} {
		if _, err := Load(Sources{File: path}); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
