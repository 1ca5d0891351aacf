package process

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

func TestATextFileSurvivesAKillInEveryCodec(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("../../LICENSE")
	must(t, err)
	codecs := map[string]kgo.CompressionCodec{
		"none":   kgo.NoCompression(),
		"gzip":   kgo.GzipCompression(),
		"snappy": kgo.SnappyCompression(),
		"lz4":    kgo.Lz4Compression(),
		"zstd":   kgo.ZstdCompression(),
	}
	c := proc.StartCluster(t, oneNode)
	node := c.Nodes[0]

	for name, codec := range codecs {
		// One flush makes one batch, which is large enough to be worth compressing.
		producer := connect(t, c, kgo.ProducerBatchCompression(codec), kgo.ManualFlushing(), kgo.AllowAutoTopicCreation())
		var outcome kgo.FirstErrPromise
		for line := range bytes.Lines(text) {
			producer.Produce(patiently(t), &kgo.Record{Topic: name, Value: line}, outcome.Promise())
		}
		must(t, producer.Flush(patiently(t)))
		must(t, outcome.Err())
		producer.Close()
	}
	expectText := func(when string) {
		for name := range codecs {
			var read []byte
			for _, record := range readAll(t, c, name, 0) {
				read = append(read, record.Value...)
			}
			if !bytes.Equal(read, text) {
				t.Errorf("%s, %s gives %d bytes that differ from the %d sent", when, name, len(read), len(text))
			}
			stored, err := node.StoredCodecs(name, 0)
			must(t, err)
			if !slices.Equal(stored, []string{name}) {
				t.Errorf("%s, batches sent as %s are stored as %v", when, name, stored)
			}
		}
	}

	expectText("before the kill")
	c.Kill()
	must(t, c.Start())
	expectText("after the restart")
}
