package quorum

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/zap"

	"highwater/internal/iolock"
	"highwater/internal/peer"
)

// BenchmarkLoneStart goes from an empty directory to the fifth applied
// proposal, and reports that in units of one small write and sync.
func BenchmarkLoneStart(b *testing.B) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "bare"))
	check(err)
	defer file.Close()
	settings := Settings{
		NodeID: 1, IsController: true, Endpoint: peer.Endpoint{Address: address(1)}, Seeds: []Seed{{NodeID: 1, Address: address(1)}},
	}
	var starting, syncing time.Duration
	for b.Loop() {
		began := time.Now()
		store, err := OpenBolt(b.TempDir())
		check(err)
		q, err := Start(settings, store, &journal{gate: iolock.New()}, nil, zap.NewNop())
		check(err)
		status, err := q.Status().Await(b.Context(), func(s Status) bool { return s.Active })
		check(err)
		for range 5 {
			_, err = q.Propose(b.Context(), status.Term, []byte("a record"))
			check(err)
		}
		starting += time.Since(began)
		check(q.Close())

		began = time.Now()
		_, err = file.WriteString("a record")
		check(err)
		check(file.Sync())
		syncing += time.Since(began)
	}
	b.ReportMetric(float64(starting)/float64(syncing), "syncs/op")
}
