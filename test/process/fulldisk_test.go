package process

import (
	"errors"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// A reserve that no volume has stands in for one that has filled up.
func TestANodeStartsOnAFullDiskAndServesReads(t *testing.T) {
	t.Parallel()
	const reserve = "highwater.log.dir.reserve.bytes"
	c := proc.StartCluster(t, proc.Layout{Combined: 1})
	node := c.Node(1)
	createTopic(t, c, ledger, 1, 1, nil)
	write := func(value string) error {
		client := connect(t, c, kgo.DisableIdempotentWrite(), kgo.RecordRetries(1))
		return client.ProduceSync(patiently(t), &kgo.Record{Topic: ledger, Value: []byte(value)}).FirstErr()
	}
	restartWith := func(bytes int64) {
		node.Kill()
		node.Settings[reserve] = fmt.Sprint(bytes)
		must(t, node.Start())
		must(t, c.AwaitReady())
	}
	must(t, write("a"))

	restartWith(1 << 60)
	must(t, node.AwaitOutput("a directory is full"))
	if full, err := node.Metric(fmt.Sprintf("highwater_log_dir_full{directory=%q}", node.LogDirs()[0])); full != 1 {
		t.Errorf("the metric is %v (%v)", full, err)
	}
	if err := write("refused"); !errors.Is(err, kerr.KafkaStorageError) {
		t.Errorf("a write got %v", err)
	}
	if held := readAll(t, c, ledger, 0); len(held) != 1 {
		t.Errorf("the topic holds %d records", len(held))
	}
	restartWith(-1)
	must(t, write("b"))
}
