package logstore

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
)

// BenchmarkAppend compares checksumming and appending 16 KiB batches with
// checksumming them and writing them to a plain file, turn by turn.
func BenchmarkAppend(b *testing.B) {
	const batchesPerTurn = 64
	f := newFixtureOn(b, vfs.OS, b.TempDir(), topicconfig.Resolve())
	defer f.Discard()
	plain, err := os.Create(filepath.Join(b.TempDir(), "plain"))
	must(b, err)
	defer plain.Close()
	batch := recordtest.Batch(string(make([]byte, 16<<10)))
	turn := func(write func() error) time.Duration {
		start := time.Now()
		for range batchesPerTurn {
			if crcErr, err := batch.CheckCRC(), write(); crcErr != nil || err != nil {
				b.Fatal(crcErr, err)
			}
		}
		return time.Since(start)
	}
	var ours, bare time.Duration
	for b.Loop() {
		ours += turn(func() error { _, err := f.AppendAsLeader(batch, 0); return err })
		bare += turn(func() error { _, err := plain.Write(batch); return err })
	}
	b.ReportMetric(float64(ours)/float64(bare), "x-bare")
}
