package config

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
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

func TestOnlyVariablesThatAreSettingsCount(t *testing.T) {
	got := parseEnviron(strings.Fields(`PATH=/bin KAFKA_=1 KAFKA_VERSION=4 KAFKA_OPTS=-Dx KAFKA_HEAP_OPTS=-Xmx1G KAFKA_JMX_PORT=1
		KAFKA_LOG4J_ROOT_LOGLEVEL=WARN KAFKA_PORT=tcp://a:1 KAFKA_PORT_9092_TCP_ADDR=a KAFKA_SERVICE_HOST=a KAFKA_A_B__C___D=Kept`))
	expect(t, "settings", got, map[string]any{"a.b_c-d": "Kept"})
}

func TestClusterIDComesFromAnyOfItsVariables(t *testing.T) {
	for _, environ := range []string{
		"CLUSTER_ID=right", "KAFKA_CLUSTER_ID=right", "CLUSTER_ID= KAFKA_CLUSTER_ID=right",
		"CLUSTER_ID=wrong KAFKA_HIGHWATER_CLUSTER_ID=right", "KAFKA_HIGHWATER_CLUSTER_ID=right CLUSTER_ID=wrong",
	} {
		expect(t, environ, mustLoad(t, Sources{Environ: strings.Fields(environ)}).ClusterID(), "right")
	}
}

func TestFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	const plain = "broker.rack=Zürich ${x}\nlog.dirs=/a,\\\n  /b\ndelete.topic.enable=false\n"
	utf16File := func(order binary.AppendByteOrder) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune("\ufeff" + plain)) {
			data = order.AppendUint16(data, unit)
		}
		return string(data)
	}
	for name, content := range map[string]string{
		"plain":           plain,
		"CRLF":            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(plain, "\n", "\r"),
		"byte-order mark": "\ufeff" + plain,
		"Latin-1":         strings.ReplaceAll(plain, "ü", "\xfc"),
		"escape":          strings.ReplaceAll(plain, "ü", `\u00fc`),
		"UTF-16LE":        utf16File(binary.LittleEndian),
		"UTF-16BE":        utf16File(binary.BigEndian),
		"loose":           "! comment\n  broker.rack : Zürich ${x}  \nlog.dirs /a , /b,\ndelete.topic.enable=true\ndelete.topic.enable = FALSE\\",
	} {
		c := mustLoad(t, Sources{File: writeFile(t, content)})
		expect(t, name, c.String("broker.rack"), "Zürich ${x}")
		expect(t, name, c.LogDirs(), []string{"/a", "/b"})
		expect(t, name, c.Bool("delete.topic.enable"), false)
		expect(t, name, c.Warnings(), nil)
	}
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
