package dirs_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestHighWatermarksAreCheckpointedPerDirectoryAndRestored(t *testing.T) {
	disk := memfs.New()
	m := start(t, disk, "/a", "/b")
	commit(t, create(t, m, orders, firstID), "abc")
	commit(t, create(t, m, payments, firstID), "d")
	add(t, m.Log(orders), "e")
	must(t, m.Log(orders).Sync(), m.CheckpointHighWatermarks())

	after := disk.PowerCut()
	equal(t, "/a", files(t, after, "/")[highWatermarkFile], "0\n1\norders 0 3\n")
	equal(t, "/b", files(t, after, "/")["/b/replication-offset-checkpoint"], "0\n1\npay-ments.eu 12 1\n")
	bounds := start(t, after, "/a", "/b").Log(orders).Bounds()
	equal(t, "high watermark and end", [2]kafka.Offset{bounds.HighWatermark.Offset, bounds.End.Offset}, [2]kafka.Offset{3, 4})

	failing(disk, memfs.OpCreate, "checkpoint", errors.New("an unchanged checkpoint was written"))
	must(t, m.CheckpointHighWatermarks())
}

// stopped returns a disk on which a node with one log, of offsets 1 to 3, has
// stopped cleanly at broker epoch 7.
func stopped(t *testing.T, logDirs ...string) *memfs.FS {
	t.Helper()
	disk := memfs.New()
	m := start(t, disk, logDirs...)
	log := create(t, m, orders, firstID)
	add(t, log, "abc")
	log.RaiseHighWatermark(log.Bounds().End)
	must(t, log.RaiseStart(1), m.Close(7))
	equal(t, "files left open", disk.OpenFiles(), 0)
	return disk.PowerCut()
}

func TestCloseCheckpointsEverything(t *testing.T) {
	disk := stopped(t, "/a")
	equal(t, "recovery points", files(t, disk, "/a")[recoveryPointFile], "0\n1\norders 0 3\n")
	log := start(t, disk, "/a").Log(orders)
	equal(t, "records", letters(t, log), "bc")
	equal(t, "high watermark", log.Bounds().HighWatermark.Offset, 3)
}

func TestADamagedCheckpointCountsAsAbsent(t *testing.T) {
	for _, text := range []string{
		"", "\x00\x00\x00", "0\n1\norders 0 2", "0\n2\norders 0 2\n", "9\n1\norders 0 2\n",
		"0\n1\norders 0 -2\n", "0\n1\norders 0 2 2\n", "0\n1\norders 0 2\norders 0 2\n",
	} {
		disk := stopped(t, "/a")
		for _, path := range []string{highWatermarkFile, recoveryPointFile, logStartFile, cleanMarkFile} {
			put(t, disk, path, text)
		}
		m := start(t, disk, "/a")
		equal(t, "clean epoch", m.CleanEpoch(), -1)
		equal(t, "records", letters(t, m.Log(orders)), "abc")
		equal(t, "high watermark", m.Log(orders).Bounds().HighWatermark.Offset, 0)
	}
}

func TestAnOldHighWatermarkNeverCoversNewRecords(t *testing.T) {
	// Each way loses "abc" after its high watermark was stored.
	for name, lose := range map[string]func(*memfs.FS, *dirs.Manager) (*memfs.FS, *dirs.Manager){
		"truncation": func(disk *memfs.FS, m *dirs.Manager) (*memfs.FS, *dirs.Manager) {
			must(t, m.Log(orders).TruncateTo(0))
			return disk, m
		},
		"recreation": func(disk *memfs.FS, m *dirs.Manager) (*memfs.FS, *dirs.Manager) {
			must(t, m.Delete(orders))
			create(t, m, orders, secondID)
			return disk, m
		},
		"a power cut": func(disk *memfs.FS, _ *dirs.Manager) (*memfs.FS, *dirs.Manager) {
			disk = disk.PowerCut()
			return disk, start(t, disk, "/a")
		},
	} {
		disk := memfs.New()
		m := start(t, disk, "/a")
		log := create(t, m, orders, firstID)
		must(t, log.ResetTo(0)) // The log itself now outlives a power cut.
		add(t, log, "abc")
		log.RaiseHighWatermark(log.Bounds().End)
		must(t, m.CheckpointHighWatermarks())

		disk, m = lose(disk, m)
		add(t, m.Log(orders), "wxyz")
		must(t, m.Log(orders).Sync())
		log = start(t, disk.PowerCut(), "/a").Log(orders)
		equal(t, "records after "+name, letters(t, log), "wxyz")
		equal(t, "high watermark after "+name, log.Bounds().HighWatermark.Offset, 0)
	}
}

func TestAFailedCheckpointFailsTheDirectoryForGood(t *testing.T) {
	disk := memfs.New()
	m := start(t, disk, "/a", "/b")
	commit(t, create(t, m, orders, firstID), "abc")
	failing(disk, memfs.OpSync, "checkpoint", syscall.EIO)
	first := m.CheckpointHighWatermarks()
	disk.SetHook(nil)
	_, creation := m.Create(payments, firstID, topicconfig.Resolve())
	equal(t, "failures reported", len(m.Failed()), 1)
	for i, err := range []error{first, <-m.Failed(), m.CheckpointHighWatermarks(), creation, m.Close(7)} {
		if !errors.Is(err, syscall.EIO) || !errors.Is(err, kerr.KafkaStorageError) {
			t.Errorf("error %d is %v", i, err)
		}
	}
	equal(t, "clean marks", len(pathsEndingIn(t, disk, "cleanshutdown")), 0)
}
