package logstore

import (
	"errors"
	"testing"
	"time"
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
