package logstore

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs/memfs"
)

// newAgedFixture returns ten committed batches, in segments at 0, 4 and 8, that
// are kept for a second.
func newAgedFixture(t *testing.T) *fixture {
	cfg := smallSegments()
	cfg.Retention = time.Second
	f := newFixture(t, cfg)
	f.write(0, 10)
	f.RaiseHighWatermark(f.Bounds().End)
	return f
}

// expiryOf returns when the nth numbered batch of such a fixture has expired.
func expiryOf(n int64) time.Time { return time.UnixMilli(2001 + n) }

func (f *fixture) expectRetention(now time.Time, bases ...kafka.Offset) {
	f.t.Helper()
	must(f.t, f.ApplyRetention(now))
	expect(f.t, "segments", f.segmentBases(), bases)
	expect(f.t, "indexes", len(f.fileNames("index")), 2*len(bases))
}

func TestASegmentGoesWhenItsNewestRecordHasExpired(t *testing.T) {
	f := newAgedFixture(t)
	f.expectRetention(expiryOf(2), 0, 4, 8)
	f.expectRetention(expiryOf(3), 4, 8)
	_, err := f.Read(ReadRequest{Offset: 3})
	expectError(t, err, kerr.OffsetOutOfRange)

	f.expectRetention(expiryOf(9), 10)
	f.expectRetention(expiryOf(9), 10)
	expect(t, "snapshots", f.fileNames(snapshotSuffix), []string{nameAt(10, snapshotSuffix)})
	after := f.on(f.mem().PowerCut()).open()
	expect(t, "start", after.Bounds().Start, 10)
	expect(t, "the last batch's epoch", after.LastBatchEpoch(), 0)
	retried, err := after.AppendAsLeader(numbered(9), 0)
	must(t, err)
	expect(t, "a retry is still recognised", retried.Duplicate, true)
}

func TestRetentionBySizeKeepsAtLeastThatMuch(t *testing.T) {
	f := newAgedFixture(t)
	f.cfg.Retention, f.cfg.RetentionBytes = -1, int64(6*batchSize+1)
	f.expectRetention(expiryOf(9), 0, 4, 8)
	f.cfg.RetentionBytes--
	f.expectRetention(expiryOf(9), 4, 8)
	f.cfg.RetentionBytes = 0
	f.expectRetention(expiryOf(9), 10)
}

func TestRetentionNeverPassesTheHighWatermark(t *testing.T) {
	f := newAgedFixture(t)
	f.cfg.RetentionBytes = 0
	_, err := f.FollowHighWatermark(7)
	must(t, err)
	f.expectRetention(expiryOf(9), 4, 8)
	expect(t, "bytes that consumers see", len(f.contents(ToHighWatermark)), 3*batchSize)
}

func TestOnlySegmentsBelowTheStartGoFromATopicThatDoesNotDelete(t *testing.T) {
	f := newAgedFixture(t)
	f.cfg.Delete = false
	must(t, f.RaiseStart(7))
	f.expectRetention(expiryOf(9), 4, 8)
	expect(t, "start", f.Bounds().Start, 7)
}

func TestRecordsWithoutTimestampsAgeWithTheirFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, smallSegments())
		f.follow(recordtest.Timed(kafka.NoTimestamp))
		must(t, f.active().finishIndexes())
		f.RaiseHighWatermark(f.Bounds().End)
		f.expectRetention(time.Now().Add(f.cfg.Retention), 0)
		f.expectRetention(time.Now().Add(f.cfg.Retention+time.Second), 1)
	})
}

func TestARegionOutlivesTheRemovalOfItsSegment(t *testing.T) {
	f := newAgedFixture(t)
	want, _ := f.fetch(ReadRequest{MaxBytes: 1 << 20})
	held, err := f.Read(ReadRequest{MaxBytes: 1 << 20})
	must(t, err)
	defer held.Records.Release()
	f.expectRetention(expiryOf(9), 10)
	got := make([]byte, len(want))
	must(t, held.Records.ReadInto(got))
	expectBytes(t, "the region", got, want)
}

func TestAPowerCutAtAnyStepOfRetentionLeavesASuffix(t *testing.T) {
	f := newAgedFixture(t)
	must(t, f.Sync())
	f.takeCheckpoint()
	random := rand.New(rand.NewPCG(1, 2))
	f.mem().SetHook(func(memfs.Op) error {
		for range 5 {
			after := f.on(f.mem().PowerCutRandom(random)).open()
			expect(t, "end", after.end(), 10)
			expect(t, "bytes", len(after.contents(ToEnd)), int(10-after.Bounds().Start)*batchSize)
			expect(t, "indexes", len(after.fileNames("index")), 2*len(after.segmentBases()))
		}
		return nil
	})
	f.expectRetention(expiryOf(9), 10)
}
