package logstore

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/vfs/memfs"
)

// eventfulLife appends, rolls, syncs, truncates and closes, until an error. It
// keeps durable at the number of batches that must survive a power cut.
func eventfulLife(f *fixture, durable *int) error {
	grow := func(to int) func() error {
		return func() (err error) {
			for n := int(f.end()); n < to && err == nil; n++ {
				_, err = f.AppendAsLeader(numbered(n), kafka.LeaderEpoch(n/3))
			}
			return err
		}
	}
	syncAll := func() error {
		err := f.Sync()
		if err == nil {
			*durable = int(f.end())
		}
		f.takeCheckpoint()
		return err
	}
	for _, step := range []func() error{
		grow(10), syncAll, grow(13),
		func() error { *durable = 6; return f.TruncateTo(6) },
		grow(9),
		func() error { return f.Maintain(time.Now().Add(tidyInterval)) },
		func() error { _, _, err := f.OffsetForTime(1002, endOfTime); return err },
		syncAll, f.Close,
	} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// newLife returns a log with one synced batch.
func newLife(t *testing.T) (f *fixture, durable *int) {
	f = newFixture(t, smallSegments())
	f.writeEpochs(1)
	must(t, f.Sync())
	return f, new(1)
}

func (f *fixture) expectRecovery(disk *memfs.FS, durable int) {
	f.t.Helper()
	after := f.on(disk).open()
	if int(after.end()) < durable {
		f.t.Fatalf("%d batches are left of %d synced ones", after.end(), durable)
	}
	after.expectPrefix(int(after.end()))
}

// failAt fails the nth operation from now, and reports whether it came to that.
func failAt(disk *memfs.FS, n int) (failed func() bool) {
	disk.SetHook(func(memfs.Op) error {
		if n--; n == -1 {
			return errDisk
		}
		return nil
	})
	return func() bool { return n < 0 }
}

func TestAnyFailedOperationStopsTheLogAndLosesNothingSynced(t *testing.T) {
	for n := 0; ; n++ {
		f, durable := newLife(t)
		failed := failAt(f.mem(), n)
		err := eventfulLife(f, durable)
		if !failed() {
			must(t, err)
			return
		}
		expectError(t, err, errDisk)
		expect(t, "code", kafka.ErrorCode(err), kerr.KafkaStorageError.Code)
		expect(t, "failures reported", len(f.failures), 1)
		expect(t, "operations after the failure", f.operations(func() {
			_, appendErr := f.AppendAsLeader(numbered(int(f.end())), 9)
			if appendErr == nil || f.Sync() == nil || f.Close() == nil {
				t.Fatalf("the log goes on after operation %d failed", n)
			}
		}), nil)
		expect(t, "open files", f.mem().OpenFiles(), 0)
		f.expectRecovery(f.mem().PowerCut(), *durable)
	}
}

func TestAPowerCutAtAnyStepLeavesAPrefixWithAllThatWasSynced(t *testing.T) {
	f, durable := newLife(t)
	random := rand.New(rand.NewPCG(1, 2))
	f.mem().SetHook(func(op memfs.Op) error {
		if op.Kind.Mutates() {
			f.expectRecovery(f.mem().Clone(), *durable)
			f.expectRecovery(f.mem().PowerCut(), *durable)
			for range 5 {
				f.expectRecovery(f.mem().PowerCutRandom(random), *durable)
			}
		}
		return nil
	})
	must(t, eventfulLife(f, durable))
}

func TestAFailedRecoveryCanBeRunAgain(t *testing.T) {
	f, _ := newLife(t)
	f.writeEpochs(10)
	f.replaceFile(nameAt(4, logSuffix), f.readFile(nameAt(4, logSuffix))[:2*batchSize+5])
	for n := 0; ; n++ {
		after := f.on(f.mem().Clone())
		failed := failAt(after.mem(), n)
		err := after.tryOpen()
		if !failed() {
			must(t, err)
			return
		}
		expectError(t, err, errDisk)
		expect(t, "open files", after.mem().OpenFiles(), 0)
		after.open().expectPrefix(6)
	}
}

func TestReadersAndAppendsDoNotWaitForAStalledDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, _ := newLife(t)
		f.write(0, 1)
		resume := make(chan struct{})
		stall := func(kind memfs.Kind) {
			f.mem().SetHook(func(op memfs.Op) error {
				if op.Kind == kind {
					<-resume
				}
				return nil
			})
		}
		var background sync.WaitGroup
		stall(memfs.OpSync)
		background.Go(func() { _ = f.Sync() })
		synctest.Wait()
		f.write(0, 1)

		stall(memfs.OpWrite)
		background.Go(func() { _, _ = f.AppendAsLeader(numbered(3), 0) })
		synctest.Wait()
		expect(t, "bytes visible", len(f.contents(ToEnd)), 3*batchSize)

		close(resume)
		background.Wait()
		expect(t, "end", f.end(), 4)
		expect(t, "synced end, which covers only what came before the sync", f.SyncedEnd().Offset, 2)
	})
}

func TestReadersRacingTruncationsSeeOnlyRightBatches(t *testing.T) {
	f := newFixture(t, smallSegments())
	var readers sync.WaitGroup
	read := func(offset kafka.Offset) error {
		if _, _, err := f.GreatestTimestamp(endOfTime); err != nil {
			return err
		}
		result, err := f.Read(ReadRequest{Offset: offset, AtLeastOne: true})
		defer result.Records.Release()
		b := make(record.Batch, result.Records.Len())
		if err = errors.Join(err, result.Records.ReadInto(b)); err != nil || len(b) == 0 {
			return err
		}
		if b.BaseOffset() != offset {
			t.Errorf("asked for offset %d, got %d", offset, b.BaseOffset())
		}
		return b.CheckCRC()
	}
	for range 2 {
		readers.Go(func() {
			for n := kafka.Offset(0); ; n++ {
				switch err := read(n % 12); {
				case errors.Is(err, ErrClosed):
					return
				case err != nil && !errors.Is(err, ErrTruncated) && !errors.Is(err, kerr.OffsetOutOfRange):
					t.Errorf("read: %v", err)
					return
				}
			}
		})
	}
	defer readers.Wait()
	defer f.Discard()
	for round := range 300 {
		f.write(kafka.LeaderEpoch(round), 12-int(f.end()))
		must(t, f.TruncateTo(kafka.Offset(round%11)))
	}
}
