package interop

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

const (
	dumpedTopic     = "dumped"
	recordsPerCodec = 800
)

// DumpLogSegments exits with 0 whatever it finds, so every line that it prints
// must be one of these.
var (
	headingLine  = regexp.MustCompile(`^(Dumping |Log starting offset: \d+$)`)
	batchLine    = regexp.MustCompile(`^baseOffset: \d+ .* isvalid: true$`)
	recordLine   = regexp.MustCompile(`^\| offset: \d+ CreateTime: \d+ `)
	saneLine     = regexp.MustCompile(`passed sanity check\.$`)
	offsetLine   = regexp.MustCompile(`^offset: \d+ position: \d+$`)
	timeLine     = regexp.MustCompile(`^timestamp: \d+ offset: \d+$`)
	producerLine = regexp.MustCompile(`^producerId: \d+ producerEpoch: \d+ .* lastSequence: \d+ `)
	// The tool takes the first record of each later segment for a gap, in Kafka's
	// own logs too. A real gap would name an offset other than -1.
	falseGapLine = regexp.MustCompile(`^(Non-consecutive offsets in |  -1 is followed by \d+$)`)

	harmless = []*regexp.Regexp{headingLine, batchLine, recordLine, saneLine, offsetLine, timeLine, producerLine, falseGapLine}
)

func TestKafkasDumpToolReadsOurFiles(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 1})
	writeSeveralSegments(t, franz{inTheClear(c)})
	node := c.Nodes[0]
	must(t, node.Terminate())
	files := func(suffix string) []string {
		found, err := node.PartitionFiles(dumpedTopic, 0, suffix)
		must(t, err)
		return found
	}
	segments, indexes := files(".log"), slices.Concat(files(".index"), files(".timeindex"))
	if len(segments) < 3 || len(indexes) != 2*len(segments) {
		t.Fatalf("want several segments with two indexes each, got %v and %v", segments, indexes)
	}

	t.Run("logs", func(t *testing.T) {
		records := dumpCleanly(t, segments, "--deep-iteration").lines(recordLine)
		if want := recordsPerCodec * len(proc.Codecs); len(records) != want {
			t.Errorf("the tool found %d records, want %d", len(records), want)
		}
		for offset, line := range records {
			if !strings.HasPrefix(line, fmt.Sprintf("| offset: %d ", offset)) {
				t.Fatalf("in place of offset %d is: %s", offset, line)
			}
		}
	})
	t.Run("indexes are sane", func(t *testing.T) {
		if got := dumpCleanly(t, indexes, "--index-sanity-check").count(saneLine); got != len(indexes) {
			t.Errorf("%d of %d indexes passed", got, len(indexes))
		}
	})
	t.Run("indexes agree with logs", func(t *testing.T) {
		// Printing the entries verifies them too, and shows that there are some.
		d := dumpCleanly(t, indexes)
		if offsets, times := d.count(offsetLine), d.count(timeLine); offsets <= len(segments) || times <= len(segments) {
			t.Errorf("%d segments have only %d offset and %d time entries", len(segments), offsets, times)
		}
	})
	t.Run("producer snapshots", func(t *testing.T) {
		snapshots := files(".snapshot")
		d := dumpCleanly(t, snapshots)
		newest := d[slices.Index(d, "Dumping "+snapshots[len(snapshots)-1]):]
		finished := regexp.MustCompile(fmt.Sprintf(" lastSequence: %d ", recordsPerCodec-1))
		if newest.count(finished) != len(proc.Codecs) {
			t.Errorf("want %d producers at their last sequence, got:\n%s", len(proc.Codecs), strings.Join(newest, "\n"))
		}
	})
	t.Run("damage would be noticed", func(t *testing.T) {
		data, err := os.ReadFile(segments[0])
		must(t, err)
		data[len(data)-1] ^= 1
		damaged := filepath.Join(t.TempDir(), filepath.Base(segments[0]))
		must(t, os.WriteFile(damaged, data, 0o644))
		if len(runDump(t, []string{damaged}).complaints()) == 0 {
			t.Error("a flipped bit drew no complaint")
		}
	})
}

// writeSeveralSegments uses one idempotent producer for each codec.
func writeSeveralSegments(t *testing.T, f franz) {
	must(t, f.with(func(c *kgo.Client) error {
		config := map[string]*string{"segment.bytes": new("1048576")}
		_, err := kadm.NewClient(c).CreateTopic(patiently(t), 1, 1, config, dumpedTopic)
		return err
	}))
	noise := rand.NewChaCha8([32]byte{})
	for _, codec := range proc.Codecs {
		var records []*kgo.Record
		for i := range recordsPerCodec {
			value := make([]byte, 1200)
			_, _ = noise.Read(value[:900]) // the rest lets codecs gain something
			record := &kgo.Record{Topic: dumpedTopic, Key: fmt.Append(nil, i), Value: value}
			record.Headers = []kgo.RecordHeader{{Key: "codec", Value: []byte(codec)}}
			records = append(records, record)
		}
		must(t, f.with(func(c *kgo.Client) error {
			// Batches of this size are sometimes indexed and sometimes not.
			for batch := range slices.Chunk(records, 3) {
				if err := c.ProduceSync(patiently(t), batch...).FirstErr(); err != nil {
					return err
				}
			}
			return nil
		}, kgo.ProducerBatchCompression(franzCodecs[codec])))
	}
}

// dump is the lines that DumpLogSegments printed.
type dump []string

func runDump(t *testing.T, files []string, options ...string) dump {
	t.Helper()
	output, err := runKafkaTool(t, "dump-log", "", append(options, "--files", strings.Join(files, ","))...)
	if err != nil {
		t.Fatalf("%v\n%s", err, output[max(0, len(output)-2000):])
	}
	return strings.Split(strings.TrimSpace(output), "\n")
}

func dumpCleanly(t *testing.T, files []string, options ...string) dump {
	t.Helper()
	d := runDump(t, files, options...)
	if complaints := d.complaints(); len(complaints) > 0 {
		t.Fatalf("the tool complains:\n%s", strings.Join(complaints[:min(len(complaints), 20)], "\n"))
	}
	return d
}

func (d dump) complaints() []string {
	return slices.DeleteFunc(slices.Clone(d), func(line string) bool {
		return slices.ContainsFunc(harmless, func(kind *regexp.Regexp) bool { return kind.MatchString(line) })
	})
}

func (d dump) lines(kind *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(d), func(line string) bool { return !kind.MatchString(line) })
}

func (d dump) count(kind *regexp.Regexp) int { return len(d.lines(kind)) }
