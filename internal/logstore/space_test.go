package logstore

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

// outlastShortage writes, rolls, syncs and tidies on a disk that runs out of room
// somewhere on the way, and goes on once relieve has made some.
func outlastShortage(t *testing.T, disk *memfs.FS, squeeze, relieve func()) (refusals int) {
	cfg := *topicconfig.Resolve()
	cfg.SegmentBytes, cfg.IndexIntervalBytes = 400, 1
	env := Env{FS: disk, Handles: NewHandleCache(8), OnFailure: func(err error) { t.Fatalf("the log failed: %v", err) }}
	l, err := Create(env, "/t-0", kafka.NewUUID(), &cfg)
	must(t, err)
	var stored []string
	now := time.Now()
	rounds := func(epoch kafka.LeaderEpoch) {
		for i := range 8 {
			values := []string{fmt.Sprint(epoch, i, "a"), fmt.Sprint(epoch, i, "b")}
			var data []byte
			for j, value := range values {
				b := recordtest.Batch(value)
				b.Stamp(l.Bounds().End.Offset+kafka.Offset(j), epoch)
				data = append(data, b...)
			}
			if _, err := l.AppendAsFollower(data, epoch); errors.Is(err, ErrNoRoom) {
				refusals++
			} else {
				must(t, err)
			}
			stored = append(stored, values[:int(l.Bounds().End.Offset)-len(stored)]...)
			now = now.Add(maxUnsyncedAge / 3)
			must(t, l.Maintain(now))
		}
		must(t, l.Sync())
		for _, crashed := range []*memfs.FS{disk.Clone(), disk.PowerCut()} {
			crashed.SetCapacity(0)
			if got := valuesAfterCrash(t, crashed, l.RecoveryPoint(), &cfg); !slices.Equal(got, stored) {
				t.Fatalf("after a crash the log holds %q, want %q", got, stored)
			}
		}
	}
	squeeze()
	rounds(1)
	relieve()
	before := refusals
	rounds(2)
	expect(t, "refusals with room", refusals, before)
	return refusals
}

func valuesAfterCrash(t *testing.T, disk *memfs.FS, synced kafka.Offset, cfg *topicconfig.Config) (values []string) {
	l, err := Open(Env{FS: disk, Handles: NewHandleCache(8)}, "/t-0", Checkpoint{RecoveryPoint: synced}, cfg)
	if synced == 0 && err != nil {
		return nil // A log without a synced record may be gone.
	}
	must(t, err)
	defer l.Discard()
	expect(t, "damage", len(l.Damage()), 0)
	for kafka.Offset(len(values)) < l.Bounds().End.Offset {
		read, err := l.Read(ReadRequest{Offset: kafka.Offset(len(values)), MaxBytes: 1 << 20, Isolation: ToEnd})
		must(t, err)
		data := make(record.Batch, read.Records.Len())
		must(t, read.Records.ReadInto(data))
		read.Records.Release()
		values = append(values, recordtest.Values(data)...)
	}
	return values
}

func TestALogLosesNothingWhereverTheVolumeEnds(t *testing.T) {
	for capacity := int64(100); ; capacity += 13 {
		disk := memfs.New()
		if outlastShortage(t, disk, func() { disk.SetCapacity(capacity) }, func() { disk.SetCapacity(0) }) == 0 {
			expect(t, "several segments were covered", capacity > 1000, true)
			return
		}
	}
}

func TestALogLosesNothingWhicheverOperationExceedsAQuota(t *testing.T) {
	for refused, seen := 1, 1; seen >= refused; refused++ {
		disk := memfs.New()
		seen = 0
		refuse := func(op memfs.Op) error {
			if op.Kind == memfs.OpWrite || op.Kind == memfs.OpCreate || op.Kind == memfs.OpRename {
				if seen++; seen == refused {
					return syscall.EDQUOT
				}
			}
			return nil
		}
		outlastShortage(t, disk, func() { disk.SetHook(refuse) }, func() { disk.SetHook(nil) })
	}
}

func TestASyncThatLacksRoomIsFinal(t *testing.T) {
	disk := memfs.New()
	l, err := Create(Env{FS: disk, Handles: NewHandleCache(8)}, "/t-0", kafka.NewUUID(), topicconfig.Resolve())
	must(t, err)
	_, err = l.AppendAsLeader(recordtest.Batch("a"), 0)
	must(t, err)
	disk.SetHook(func(op memfs.Op) error {
		if op.Kind == memfs.OpSync {
			return syscall.ENOSPC
		}
		return nil
	})
	if err := l.Sync(); l.Err() == nil || vfs.NoSpace(err) {
		t.Errorf("the sync got %v, and the log's state is %v", err, l.Err())
	}
}
