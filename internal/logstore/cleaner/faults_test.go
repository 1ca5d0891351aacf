package cleaner

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/record"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

// onEachStep calls step before each change that do makes to the disk.
func (r *replica) onEachStep(step, do func()) {
	var one sync.Mutex
	r.disk.SetHook(func(op memfs.Op) error {
		if op.Kind.Mutates() {
			one.Lock()
			defer one.Unlock()
			step()
		}
		return nil
	})
	do()
	r.disk.SetHook(nil)
	one.Lock() // A step of the directory's own goroutines may be under way.
	defer one.Unlock()
}

// newDirtyReplica returns a log whose next pass merges segments in several
// groups, and what it holds.
func newDirtyReplica(t *testing.T) (*replica, []stored) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.DeleteRetention = 0 }))
	for _, records := range []string{"a=0", "b=0 c=0", "a=1", "b", "c=1", "d=0 d=1 a=2"} {
		r.write(strings.Fields(records)...)
		r.seal()
	}
	must(t, r.Sync())
	return r, r.recordsOf(r.batches())
}

func (r *replica) expectRecovery(disk *memfs.FS, history []stored) {
	r.t.Helper()
	after := r.on(disk)
	after.expectCompactionOf(history)
	expect(r.t, "leftovers", slices.Concat(after.files(".cleaned"), after.files(".swap")), nil)
	after.commit()
	after.clean()
	after.clean()
	after.want("5:c=1 7:d=1 8:a=2")
	must(r.t, after.dirs.Close(1))
}

func TestAPowerCutAtAnyStepOfASwapLeavesTheOldOrTheNewSegments(t *testing.T) {
	r, history := newDirtyReplica(t)
	random := rand.New(rand.NewPCG(1, 2))
	var disks, killed []*memfs.FS
	r.onEachStep(func() {
		disks = append(disks, r.disk.PowerCut(), r.disk.PowerCutRandom(random), r.disk.PowerCutRandom(random))
		killed = append(killed, r.disk.Clone())
	}, func() { r.clean(); r.clean() })

	// The power may also fail while a start completes the swap.
	for _, disk := range killed {
		second := replica{t: t, disk: disk}
		second.onEachStep(func() {
			if entries, _ := disk.List(r.Path()); strings.Contains(fmt.Sprint(entries), ".swap") {
				disks = append(disks, disk.PowerCutRandom(random))
			}
		}, second.load)
		must(t, second.dirs.Close(1))
	}
	for _, disk := range slices.Concat(disks, killed) {
		r.expectRecovery(disk, history)
	}
}

func TestAGapAroundAnOldRecoveryPointIsNotTakenForDamage(t *testing.T) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.SegmentBytes = 1000 }))
	r.write("a=0", "b=0")
	r.restart()
	r.write("b=1", "b=2")
	r.seal()
	history := r.recordsOf(r.batches())
	var disks []*memfs.FS
	r.onEachStep(func() { disks = append(disks, r.disk.Clone()) }, r.clean)
	for _, disk := range disks {
		r.on(disk).expectCompactionOf(history)
	}
}

func TestAnyFailedOperationOfAPassLosesNothing(t *testing.T) {
	errDisk := errors.New("input/output error")
	for n := 0; ; n++ {
		r, history := newDirtyReplica(t)
		r.restart() // Which leaves nothing due in the background.
		left := n
		r.disk.SetHook(func(memfs.Op) error {
			if left--; left == -1 {
				return errDisk
			}
			return nil
		})
		err := r.tryClean()
		r.disk.SetHook(nil)
		if left >= 0 {
			must(t, err)
			return
		}
		r.expectRecovery(r.disk.PowerCut(), history)
		_ = r.dirs.Close(1)
		expect(t, "open files", r.disk.OpenFiles(), 0)
	}
}

func TestAPassYieldsToWhateverChangesItsLog(t *testing.T) {
	for name, change := range map[string]func(*replica){
		"truncation": func(r *replica) {
			must(t, r.TruncateTo(3))
			r.write("x=0", "x=1", "x=2", "x=3", "x=4", "x=5")
			r.seal()
		},
		"pause":     func(r *replica) { r.PauseCleaning()() },
		"policy":    func(r *replica) { r.SetConfig(topicconfig.Resolve()) },
		"retention": func(r *replica) { must(t, r.RaiseStart(1)); must(t, r.ApplyRetention(r.now)) },
		"deletion":  func(r *replica) { must(t, r.dirs.Delete(partition)) },
		"close":     func(r *replica) { must(t, r.Close()) },
		"a falling high watermark": func(r *replica) {
			_, err := r.FollowHighWatermark(1)
			must(t, err)
		},
	} {
		r, _ := newDirtyReplica(t)
		cleaning, err := r.BeginCleaning(r.now)
		must(t, err)
		var once sync.Once
		err = cleaning.Rewrite(cleaning.Limit, func(record.Batch) (record.Batch, error) {
			once.Do(func() { change(r) })
			return nil, nil
		})
		expect(t, name, err, logstore.ErrInterrupted)
		expect(t, name+": failed directories", len(r.dirs.Failed()), 0)
		if name != "deletion" {
			expect(t, name+": the records survive", strings.Contains(r.on(r.disk.Clone()).String(), "1:b=0 2:c=0"), true)
		}
	}
}

func TestAPausedLogIsCleanedOnceResumed(t *testing.T) {
	r, _ := newDirtyReplica(t)
	resume := r.PauseCleaning()
	expect(t, "while paused", r.tryClean(), logstore.ErrInterrupted)
	resume()
	r.clean()
	r.want("4:b 5:c=1 7:d=1 8:a=2")
}

func TestARegionOutlivesTheSwapOfItsSegment(t *testing.T) {
	r, _ := newDirtyReplica(t)
	want := r.fetch(1, logstore.ToEnd)
	held, err := r.Read(logstore.ReadRequest{Offset: 1, MaxBytes: 1 << 20})
	must(t, err)
	defer held.Records.Release()
	r.clean()
	got := make([]byte, len(want))
	must(t, held.Records.ReadInto(got))
	expect(t, "bytes", got, want)
}

func TestReadsSyncsAndTimeSearchesRaceWithSwapsAndRemovals(t *testing.T) {
	r := newReplica(t, compacted(func(c *topicconfig.Config) { c.Delete, c.RetentionBytes = true, 600 }))
	var background sync.WaitGroup
	for _, do := range []func() error{
		r.Sync, r.tryClean,
		func() error { return r.ApplyRetention(dawn) },
		func() error { _, _, err := r.GreatestTimestamp(r.end()); return err },
		func() error {
			result, err := r.Read(logstore.ReadRequest{Offset: r.Bounds().Start, Isolation: logstore.ToHighWatermark, AtLeastOne: true})
			defer result.Records.Release()
			b := make(record.Batch, result.Records.Len())
			if err = errors.Join(err, result.Records.ReadInto(b)); err != nil || len(b) == 0 {
				return err
			}
			return b.CheckCRC()
		},
	} {
		background.Go(func() {
			for r.Compactable() {
				switch err := do(); {
				case err == nil, errors.Is(err, logstore.ErrClosed), errors.Is(err, logstore.ErrInterrupted), errors.Is(err, kerr.OffsetOutOfRange):
				default:
					t.Errorf("in the background: %v", err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	defer background.Wait()
	defer r.Discard()
	for i := 0; r.Cleaned() < kafka.Offset(1000) && !t.Failed(); i++ {
		r.write(fmt.Sprint(i%7, "=0"))
		runtime.Gosched()
	}
	must(t, r.dirs.Delete(partition))
	expect(t, "failed directories", len(r.dirs.Failed()), 0)
}
