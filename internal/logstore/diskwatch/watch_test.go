package diskwatch

import (
	"errors"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"highwater/internal/logstore"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

const hungAfter = 30 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func watchVolume(t *testing.T, capacity int64, paths ...string) (*memfs.FS, *Watch) {
	disk := memfs.New()
	disk.SetCapacity(capacity)
	w := New(disk, Settings{HungAfter: hungAfter}, zap.NewNop())
	for _, path := range paths {
		must(t, disk.MkdirAll(path))
		must(t, w.Add(path).Tend())
	}
	return disk, w
}

func TestTheDefaultReserveSuitsSmallAndLargeVolumes(t *testing.T) {
	for capacity, want := range map[int64]int64{100 << 20: 10 << 20, 10e12: 2 << 30} {
		if _, w := watchVolume(t, capacity, "/a"); w.DirOf("/a").reserve.Load() != want {
			t.Errorf("%d bytes have a reserve of %d, want %d", capacity, w.DirOf("/a").reserve.Load(), want)
		}
	}
}

func TestWritersInTwoDirectoriesStopAtTheReserveAndSeldomAskTheFilesystem(t *testing.T) {
	const capacity, chunk, writers = 4 << 20, 1 << 10, 8
	disk, w := watchVolume(t, capacity, "/a", "/b")
	var mu sync.Mutex
	measurements := 0
	disk.SetHook(func(op memfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind == memfs.OpStat {
			measurements++
		}
		return nil
	})
	var writing sync.WaitGroup
	for i := range writers {
		d := w.dirs[i%2]
		file, err := w.Create(fmt.Sprint(d.path, "/", i, ".log"))
		must(t, err)
		writing.Go(func() {
			for at := int64(0); d.Admit(chunk, logstore.ForRecords) == nil; at += chunk {
				if _, err := file.WriteAt(make([]byte, chunk), at); err != nil {
					t.Error(err)
					return
				}
				d.Settle(chunk)
			}
		})
	}
	writing.Wait()
	if measurements > 100 {
		t.Errorf("the volume was measured %d times", measurements)
	}
	if _, free, _ := disk.Usage("/"); free < capacity/10 || free > capacity/10+capacity/20 {
		t.Errorf("%d bytes are free", free)
	}
	d := w.DirOf("/a")
	if err := d.Admit(chunk, logstore.ForRecords); !errors.Is(err, logstore.ErrNoRoom) {
		t.Errorf("records got %v", err)
	}
	must(t, d.Admit(chunk, logstore.ForCoordination))
}

// tickFor returns after how long the directory was found hung, or 0.
func tickFor(w *Watch, d *Dir, limit time.Duration) time.Duration {
	for passed := TickInterval; passed <= limit; passed += TickInterval {
		time.Sleep(TickInterval)
		synctest.Wait()
		if w.Tick(); d.Condition().Hung {
			return passed
		}
	}
	return 0
}

func TestASyncIsGivenTimeForWhatItHasToWrite(t *testing.T) {
	for unsynced, want := range map[int64]time.Duration{0: hungAfter, 1 << 30: hungAfter + 64*time.Second} {
		synctest.Test(t, func(t *testing.T) {
			disk, w := watchVolume(t, 0, "/a", "/ab")
			f, err := w.Create("/a/0.log")
			must(t, err)
			f.(*file).unsynced.Store(unsynced)
			answer := make(chan struct{})
			disk.SetHook(func(memfs.Op) error { <-answer; return nil })
			go func() { _ = f.Sync() }()
			if got := tickFor(w, w.DirOf("/a"), time.Hour); got < want || got > want+time.Second {
				t.Errorf("with %d bytes to write it was hung after %v, want %v", unsynced, got, want)
			}
			if other := w.DirOf("/ab/x").Condition(); other != (Condition{}) {
				t.Errorf("the other directory is %+v", other)
			}
			close(answer)
			if tickFor(w, w.DirOf("/a"), time.Second) > 0 {
				t.Error("it is still hung")
			}
		})
	}
}

func TestADiskThatIsNeverIdleIsNotHung(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, w := watchVolume(t, 0, "/a")
		disk.SetHook(func(memfs.Op) error { time.Sleep(hungAfter - time.Second); return nil })
		var busy sync.WaitGroup
		for i := range 60 {
			busy.Go(func() {
				time.Sleep(time.Duration(i) * 5 * time.Second)
				_ = w.SyncDir("/a")
			})
		}
		if after := tickFor(w, w.DirOf("/a"), 6*time.Minute); after > 0 {
			t.Errorf("it was hung after %v", after)
		}
		busy.Wait()
	})
}

func TestAWatchedFileCanStillBeSentAndTheBallastIsAQuarterOfTheReserve(t *testing.T) {
	dir := t.TempDir()
	w := New(vfs.OS, Settings{Reserve: 1 << 20, HungAfter: hungAfter}, zap.NewNop())
	must(t, w.Add(dir).Tend())
	var ballast syscall.Stat_t
	must(t, syscall.Stat(dir+"/"+ballastFile, &ballast))
	if ballast.Size != 1<<18 {
		t.Errorf("the ballast has %d bytes", ballast.Size)
	}
	f, err := w.Create(dir + "/0.log")
	must(t, err)
	defer f.Close()
	if _, ok := f.(syscall.Conn); !ok {
		t.Errorf("sendfile cannot read a %T", f)
	}
}
