package logstore

import (
	"math/rand/v2"
	"strings"
	"testing"

	"highwater/internal/kafka"
	"highwater/internal/vfs/memfs"
)

func TestAReaderThatGoesThroughALogReadsTheIndexOnceAFetch(t *testing.T) {
	const batches, stride = 4000, 64
	cfg := smallSegments()
	cfg.SegmentBytes = 1 << 30
	f := newFixture(t, cfg)
	for n := range batches {
		_, err := f.AppendAsLeader(numbered(n), 0)
		must(t, err)
	}
	indexReads := 0
	f.mem().SetHook(func(op memfs.Op) error {
		if op.Kind == memfs.OpRead && strings.HasSuffix(op.Path, ".index") {
			indexReads++
		}
		return nil
	})
	readAt := func(n int) {
		read, err := f.Read(ReadRequest{Offset: kafka.Offset(n), MaxBytes: 1, AtLeastOne: true})
		must(t, err)
		read.Records.Release()
		expect(t, "position", read.From.Position, Position(n*batchSize))
	}

	readAt(stride)
	indexReads = 0
	const fetches = 40
	for i := range fetches {
		readAt((i + 2) * stride)
	}
	expect(t, "reads of the index", indexReads, fetches)

	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		readAt(random.IntN(batches))
	}
}
