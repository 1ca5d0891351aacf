package logstore

import (
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"highwater/internal/record"
	"highwater/internal/vfs/memfs"
)

// rebuildsAborts opens the log, and reports whether that read it for its aborts.
func (f *fixture) rebuildsAborts() bool {
	f.t.Helper()
	core, logged := observer.New(zap.WarnLevel)
	env := f.newEnv()
	env.Logger = zap.New(core)
	var err error
	f.Log, err = Open(env, f.dir, f.checkpoint, f.cfg)
	must(f.t, err)
	return logged.FilterMessageSnippet("rebuilding transaction indexes").Len() > 0
}

// cleanAborts merges segments, and drops producer 1's batches if asked to.
func (f *fixture) cleanAborts(drop bool) {
	f.cfg.SegmentBytes *= 3
	c, err := f.BeginCleaning(time.Now())
	must(f.t, err)
	must(f.t, c.Rewrite(c.Limit, func(b record.Batch) (record.Batch, error) {
		if drop && b.ProducerID() == 1 {
			return nil, nil
		}
		return b, nil
	}))
}

func TestACrashAfterACleaningRebuildsNoTransactionIndex(t *testing.T) {
	for name, drop := range map[string]bool{"merged": false, "markers dropped": true} {
		t.Run(name, func(t *testing.T) {
			cfg := smallSegments()
			cfg.Compact = true
			f := newFixture(t, cfg)
			committed := f.interleave()
			must(t, f.rollAt(f.Bounds().End))
			replicated := f.end()
			for range 10 { // These roll, and a truncation falls back on an older snapshot.
				f.send(3, "open")
			}
			must(t, f.Sync())
			f.takeCheckpoint()
			f.cleanAborts(drop)

			expectNoRebuild := func(when string) {
				for crash, disk := range map[string]*memfs.FS{"a kill": f.mem().Clone(), "a power cut": f.mem().PowerCut()} {
					after := f.on(disk)
					expect(t, "a rebuild after "+when+" and "+crash, after.rebuildsAborts(), false)
					after.expectCommitted(committed...)
				}
			}
			expectNoRebuild("a cleaning")
			must(t, f.TruncateTo(replicated))
			expectNoRebuild("a truncation")
		})
	}
}

func TestStaleSealsCostOneRebuild(t *testing.T) {
	cfg := smallSegments()
	cfg.Compact = true
	f := newFixture(t, cfg)
	committed := f.interleave()
	must(t, f.rollAt(f.Bounds().End))
	must(t, f.Sync())
	f.takeCheckpoint()
	rebuilds := 0
	for _, killed := range f.killedAtEachStep(func() { f.cleanAborts(true) }) {
		if killed.rebuildsAborts() {
			rebuilds++
		}
		again := killed.on(killed.mem().Clone())
		expect(t, "a second rebuild", again.rebuildsAborts(), false)
		again.expectCommitted(committed...)
	}
	if rebuilds == 0 {
		t.Fatal("no kill fell within a swap")
	}
}
