package logstore

import (
	"bytes"
	"errors"
	"strings"
	"syscall"
	"testing"

	"pgregory.net/rapid"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
	"highwater/test/property"
)

func TestAppendingTogetherIsAppendingInTurn(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		together, inTurn := newFixture(t, smallSegments()), newFixture(t, smallSegments())
		for range rapid.IntRange(1, 4).Draw(t, "groups") {
			epoch := kafka.LeaderEpoch(rapid.IntRange(0, 1).Draw(t, "leader epoch"))
			var got, want []Offer
			for range rapid.IntRange(1, 10).Draw(t, "batches") {
				batch := recordtest.Batch("a", "b")
				if id := rapid.Int64Range(-1, 2).Draw(t, "producer"); id >= 0 {
					batch = recordtest.Idempotent(id, rapid.Int16Range(0, 1).Draw(t, "epoch"), rapid.Int32Range(0, 2).Draw(t, "sequence"), "c")
				}
				alone := Offer{Batch: bytes.Clone(batch)}
				alone.Appended, alone.Err = inTurn.AppendAsLeader(alone.Batch, epoch)
				got, want = append(got, Offer{Batch: batch}), append(want, alone)
			}
			together.AppendTogether(got, epoch)
			for i := range got {
				expect(t, "place", got[i].Appended, want[i].Appended)
				expect(t, "error code", kafka.ErrorCode(got[i].Err), kafka.ErrorCode(want[i].Err))
			}
		}
		expectBytes(t, "the log", together.contents(ToEnd), inTurn.contents(ToEnd))
	})
}

// offersOf returns the first batches of that many producers, each of batchSize.
func offersOf(producers int) (offers []Offer) {
	for id := range producers {
		offers = append(offers, Offer{Batch: recordtest.Build(record.Builder{Producer: &record.Producer{ID: int64(100 + id)}}, "value")})
	}
	return offers
}

func writesRecords(op memfs.Op) bool {
	return op.Kind == memfs.OpWrite && op.Bytes > 0 && strings.HasSuffix(op.Path, logSuffix)
}

func TestBatchesAppendedTogetherShareOneWrite(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	f.AppendTogether([]Offer{{Batch: recordtest.Batch("first")}}, 0)
	writes := 0
	for _, op := range f.operations(func() { f.AppendTogether(offersOf(20), 0) }) {
		if writesRecords(op) {
			writes++
		}
	}
	expect(t, "writes", writes, 1)
	expect(t, "end", f.end(), 21)
}

func TestWhenRoomRunsOutInAGroupEachBatchLearnsItsOwnFate(t *testing.T) {
	for allowed, stored := range []int{0, 1, 4, 5} { // A new segment's first batch has a write to itself.
		f := newFixture(t, smallSegments())
		f.mem().SetHook(func(op memfs.Op) error {
			if !writesRecords(op) {
				return nil
			}
			if allowed--; allowed < 0 {
				return memfs.Torn{Bytes: op.Bytes - 1, Err: syscall.ENOSPC}
			}
			return nil
		})
		offers := offersOf(7)
		f.AppendTogether(offers, 0)
		expect(t, "end", f.end(), kafka.Offset(stored))
		for i, o := range offers {
			expect(t, "succeeded", o.Err == nil, i < stored)
			expect(t, "refused for room", errors.Is(o.Err, ErrNoRoom), i >= stored)
		}

		f.mem().SetHook(nil)
		retries := offersOf(7)
		f.AppendTogether(retries, 0)
		for i, o := range retries {
			must(t, o.Err)
			expect(t, "offset", o.Appended.First, kafka.Offset(i))
			expect(t, "duplicate", o.Appended.Duplicate, i < stored)
		}
	}
}

func TestAFailedWriteFailsItsWholeGroup(t *testing.T) {
	f := newFixture(t, topicconfig.Resolve())
	f.AppendTogether([]Offer{{Batch: recordtest.Batch("first")}}, 0)
	f.mem().SetHook(func(memfs.Op) error { return errDisk })
	offers := offersOf(3)
	f.AppendTogether(offers, 0)
	for _, o := range offers {
		expectError(t, o.Err, errDisk)
		expect(t, "place", o.Appended, notAppended)
	}
}
