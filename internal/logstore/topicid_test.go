package logstore

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
)

func TestALogThatRetentionEmptiedIsNotTakenForAnUnfinishedOne(t *testing.T) {
	f := newFixture(t, smallSegments())
	f.write(0, 9)
	must(t, f.replicate().ApplyRetention(time.Now()))
	expect(t, "start", f.Bounds().Start, 9)
	f.shutDown().replaceFile(metadataFileName, nil)
	if _, damaged := errors.AsType[*DamageError](f.tryOpen()); !damaged {
		t.Fatalf("got %v, and offsets 0 to 8 would be used again", f.tryOpen())
	}
}

// A replica without its first segment would seem complete, and rejoin the ISR.
func TestAPowerCutDoesNotTakeTheFrontOfALogThatRollsInItsFirstMinute(t *testing.T) {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes = 6 * minSkippedBytes
	f := newFixture(t, &cfg)
	must(t, f.disk.SyncDir("/data")) // As another log's sync would.
	must(t, vfs.SyncFile(f.disk, f.pathOf(metadataFileName)))
	f.writeKiB(70, rising)
	must(t, f.Maintain(f.lastTidy.Add(tidyInterval)))
	f.writeKiB(330, rising)
	expect(t, "rolls", f.rolls, 1)
	expect(t, "synced", f.SyncedEnd().Offset, 0)
	for seed := range uint64(100) {
		after := f.on(f.mem().PowerCutRandom(rand.New(rand.NewPCG(seed, 0))))
		if err := after.tryOpen(); !errors.Is(err, ErrIncomplete) {
			must(t, err)
			expect(t, "start", after.Bounds().Start, 0)
		}
	}
}
