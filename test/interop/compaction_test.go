package interop

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestKafkasDumpToolReadsACompactedLog(t *testing.T) {
	t.Parallel()
	const topic = "compacted"
	c := proc.StartCluster(t, proc.Layout{Combined: 1})
	node, f := c.Nodes[0], franz{inTheClear(c)}
	must(t, f.with(func(c *kgo.Client) error {
		config := map[string]*string{"cleanup.policy": new("compact"), "max.compaction.lag.ms": new("1"), "index.interval.bytes": new("1")}
		_, err := kadm.NewClient(c).CreateTopic(patiently(t), 1, 1, config, topic)
		return err
	}))
	// Each producer leaves a tombstone and a value, and a last batch that the next one empties.
	for _, codec := range proc.Codecs {
		value := func(key string) *kgo.Record {
			return &kgo.Record{Topic: topic, Key: []byte(key), Value: make([]byte, 1000)}
		}
		must(t, f.with(func(c *kgo.Client) error {
			tombstone := &kgo.Record{Topic: topic, Key: []byte("gone-" + codec)}
			if err := c.ProduceSync(patiently(t), value("gone-"+codec), value(codec), tombstone).FirstErr(); err != nil {
				return err
			}
			return c.ProduceSync(patiently(t), value("shared")).FirstErr()
		}, kgo.ProducerBatchCompression(franzCodecs[codec])))
	}
	must(t, node.Terminate())
	node.Settings["log.cleaner.backoff.ms"] = "10"
	must(t, node.Start())
	lastPass := regexp.MustCompile(fmt.Sprintf(`compacted a log.*up_to\W+%d\b`, 4*len(proc.Codecs)))
	must(t, proc.Await(func() error {
		if !lastPass.MatchString(node.Output()) {
			return fmt.Errorf("the log is not compacted yet:\n%s", node.Output())
		}
		return nil
	}))
	must(t, node.Terminate())
	files := func(suffix string) []string {
		found, err := node.PartitionFiles(topic, 0, suffix)
		must(t, err)
		return found
	}

	d := runDump(t, files(".log"), "--deep-iteration")
	gapLine := regexp.MustCompile(`^  \d+ is followed by \d+$`)
	if complaints := slices.DeleteFunc(d.complaints(), gapLine.MatchString); len(complaints) > 0 {
		t.Errorf("the tool complains: %q", complaints)
	}
	for line, want := range map[*regexp.Regexp]int{
		recordLine: 2*len(proc.Codecs) + 1,
		regexp.MustCompile(`deleteHorizonMs: OptionalLong\[\d+\]`): len(proc.Codecs),
	} {
		if got := d.count(line); got != want {
			t.Errorf("%d lines match %v, want %d", got, line, want)
		}
	}
	if d.count(regexp.MustCompile(` count: 0 `)) < len(proc.Codecs)-1 {
		t.Errorf("the producers' emptied batches are missing from %q", d)
	}
	// The tool remarks on empty indexes, such as the active segment's.
	indexes := slices.DeleteFunc(slices.Concat(files(".index"), files(".timeindex")), func(path string) bool {
		info, err := os.Stat(path)
		must(t, err)
		return info.Size() == 0
	})
	if dumpCleanly(t, indexes).count(offsetLine) == 0 {
		t.Error("the offset indexes have no entries")
	}
}
