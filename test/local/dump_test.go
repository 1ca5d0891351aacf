package local

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestDumpPrintsEachKindOfFileAndNamesDamage(t *testing.T) {
	t.Parallel()
	c := proc.NewCluster(t, proc.Layout{Combined: 1})
	n := c.Node(1)
	n.Settings["transaction.state.log.num.partitions"] = "1"
	n.Settings["log.index.interval.bytes"] = "1"
	must(t, c.Start())
	run(t, n, []string{"topic", "create", "t", "-b", n.ClientAddress}, 0)
	client, err := kgo.NewClient(kgo.SeedBrokers(n.ClientAddress), kgo.TransactionalID("x"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	must(t, err)
	defer client.Close()
	for _, outcome := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit, kgo.TryCommit} {
		must(t, client.BeginTransaction())
		r := &kgo.Record{Topic: "t", Key: []byte{0xff}, Value: []byte("red\x1b[31m"), Headers: []kgo.RecordHeader{{Key: "h"}}}
		must(t, client.ProduceSync(t.Context(), r).FirstErr())
		must(t, client.EndTransaction(t.Context(), outcome))
	}
	partition, store := filepath.Join(n.LogDir(), "t-0"), filepath.Join(n.LogDir(), "highwater-metadata")
	dump := func(args ...string) []string { return append([]string{"dump"}, args...) }
	run(t, n, dump(store), 1, "locked by a running node")
	must(t, n.Terminate())

	run(t, n, dump(partition, "--records"), 0, `key="\xff" value="red\x1b[31m" headers=[{"key":"h","value":null}]`,
		"marker=abort", "offset_entry ", "time_entry ", "\nabort position=0 ", "\nproducer ", "\nepoch ", "damaged=0")
	run(t, n, dump(store, "--records"), 0, "head cluster_id=", `"createTopic":{`, "damaged=0")
	run(t, n, dump(n.LogDir()), 1, "name a partition's directory")
	for line := range strings.Lines(run(t, n, dump(partition, "--records", "--json"), 0, `"key":{"base64":"/w=="}`) + run(t, n, dump(store, "--records", "--json"), 0)) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}

	first := filepath.Join(partition, "00000000000000000000")
	snapshots, _ := filepath.Glob(filepath.Join(partition, "*.snapshot"))
	for _, test := range []struct {
		path string
		flip int
		want string
	}{
		{first + ".log", 70, "sound batches resume at position"},
		{first + ".index", 15, "position=8 "},
		{first + ".timeindex", 7, "position=0 "},
		{first + ".txnindex", 9, "position=0 "},
		{snapshots[0], 20, "fails its checksum"},
		{filepath.Join(store, "raft.db"), -1, "wrong checksum"},
	} {
		sound, err := os.ReadFile(test.path)
		must(t, err)
		damaged := bytes.ReplaceAll(sound, []byte("createTopic"), []byte("createTopiq"))
		if test.flip >= 0 {
			damaged[test.flip] ^= 1
		}
		must(t, os.WriteFile(test.path, damaged, 0o600))
		run(t, n, dump(test.path, "--quiet"), 3, fmt.Sprint("damage path=", test.path), test.want)
		if after, _ := os.ReadFile(test.path); !bytes.Equal(after, damaged) {
			t.Errorf("dump changed %s", test.path)
		}
		must(t, os.WriteFile(test.path, sound, 0o600))
	}
}
