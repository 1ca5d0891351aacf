package dirs_test

import (
	"errors"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/vfs/memfs"
)

func cleanEpoch(t *testing.T, disk *memfs.FS, logDirs ...string) int64 {
	t.Helper()
	return claim(t, disk, settings(logDirs...)).CleanEpoch()
}

func TestAStopIsCleanOnlyIfEveryDirectoryAgreesAndIsWhole(t *testing.T) {
	disk := stopped(t, "/a", "/b")
	kafkas, _, _ := strings.Cut(files(t, disk, "/a")[cleanMarkFile], `,"checkpointChecksums"`)
	equal(t, "Kafka's part of the mark", kafkas, `{"version":0,"brokerEpoch":7`)
	equal(t, "as it stopped", cleanEpoch(t, disk.Clone(), "/a", "/b"), 7)
	for name, change := range map[string]func(*memfs.FS){
		"a missing mark":  func(d *memfs.FS) { must(t, d.Remove("/b/.kafka_cleanshutdown")) },
		"a missing log":   func(d *memfs.FS) { must(t, d.RemoveAll("/a/orders-0")) },
		"an older mark":   func(d *memfs.FS) { put(t, d, cleanMarkFile, `{"version":0,"brokerEpoch":6}`) },
		"an unknown mark": func(d *memfs.FS) { put(t, d, cleanMarkFile, `{"version":1,"brokerEpoch":7}`) },
	} {
		changed := disk.Clone()
		change(changed)
		equal(t, name, cleanEpoch(t, changed, "/a", "/b"), -1)
	}
}

func TestABrokerThatNeverRegisteredKeepsItsCleanEpoch(t *testing.T) {
	disk := stopped(t, "/a")
	must(t, claim(t, disk, settings("/a")).Close(9))
	equal(t, "without loading", cleanEpoch(t, disk.PowerCut(), "/a"), 7)
	must(t, start(t, disk, "/a").Close(kafka.NoBrokerEpoch))
	equal(t, "after loading", cleanEpoch(t, disk.PowerCut(), "/a"), 7)
}

func TestACrashWhileLoadingLogsIsUnclean(t *testing.T) {
	disk := stopped(t, "/a")
	var once sync.Once
	var crashed *memfs.FS
	disk.SetHook(func(op memfs.Op) error {
		if strings.Contains(op.Path, "orders-0") {
			once.Do(func() { crashed = disk.PowerCut() })
		}
		return nil
	})
	equal(t, "before", start(t, disk, "/a").CleanEpoch(), 7)
	equal(t, "after a power cut at the first touch of a log", cleanEpoch(t, crashed, "/a"), -1)
}

func TestAFailedLoadIsUnclean(t *testing.T) {
	disk := stopped(t, "/a")
	failing(disk, memfs.OpRead, ".log", syscall.EIO)
	m := claim(t, disk, settings("/a"))
	if err := m.Load(); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
	must(t, m.Close(8))
	equal(t, "clean epoch", cleanEpoch(t, disk, "/a"), -1)
}

func TestALogThatLostAllItsFilesIsNotTakenForAHalfMadeOne(t *testing.T) {
	disk := stopped(t, "/a")
	must(t, disk.RemoveAll("/a/orders-0"), disk.MkdirAll("/a/orders-0"))
	if err := claim(t, disk, settings("/a")).Load(); err == nil || !strings.Contains(err.Error(), "orders-0") {
		t.Fatalf("got %v", err)
	}
}

func TestCloseCutsALoadShortAndThatIsUnclean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stopped(t, "/a")
		m := start(t, disk, "/a")
		fill(t, m, crowd) // More than are opened at once.
		must(t, m.Close(7))

		resume, loaded, closed := make(chan struct{}), make(chan error), make(chan error)
		disk.SetHook(func(op memfs.Op) error {
			if strings.Contains(op.Path, "crowd-") {
				<-resume
			}
			return nil
		})
		m = claim(t, disk, settings("/a"))
		go func() { loaded <- m.Load() }()
		synctest.Wait()
		go func() { closed <- m.Close(8) }()
		synctest.Wait()
		close(resume)
		equal(t, "Load", <-loaded, dirs.ErrNotOpen)
		must(t, <-closed)
		equal(t, "files left open", disk.OpenFiles(), 0)
		equal(t, "clean epoch", cleanEpoch(t, disk, "/a"), -1)
	})
}

func TestAFailedFlushAtShutdownIsUnclean(t *testing.T) {
	disk := stopped(t, "/a", "/b")
	m := start(t, disk, "/a", "/b")
	add(t, m.Log(orders), "d")
	failing(disk, memfs.OpSync, ".log", syscall.EIO)
	if err := m.Close(8); !errors.Is(err, syscall.EIO) {
		t.Fatalf("got %v", err)
	}
	equal(t, "clean marks", len(pathsEndingIn(t, disk, "cleanshutdown")), 0)
}
