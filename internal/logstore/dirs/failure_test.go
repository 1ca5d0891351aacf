package dirs_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

// startApart starts on /a and /b, with the metadata elsewhere, so that either may fail.
func startApart(t *testing.T, disk vfs.FS) *dirs.Manager {
	t.Helper()
	s := settings("/a", "/b")
	s.MetadataDir = "/m"
	m := claim(t, disk, s)
	must(t, m.Load(), m.SetClusterID("blue"))
	return m
}

func TestAFailedDirectoryTakesOnlyItsOwnLogsAndNoneIsCreatedAgain(t *testing.T) {
	disk := memfs.New()
	m := startApart(t, disk)
	frail, sturdy := create(t, m, orders, firstID), create(t, m, payments, firstID)
	failing(disk, memfs.OpWrite, "/a/", syscall.EIO)
	m.Prefer(kafka.TopicPartition{Topic: "unlucky"}, "/a")
	_, unlucky := m.Create(kafka.TopicPartition{Topic: "unlucky"}, firstID, topicconfig.Resolve())
	_, checked := m.CheckDir("/a")
	for i, err := range []error{unlucky, checked, frail.Err(), m.Describe()[0].Err} {
		if !errors.Is(err, syscall.EIO) || !errors.Is(err, kerr.KafkaStorageError) {
			t.Errorf("error %d is %v", i, err)
		}
	}
	if _, err := m.Create(orders, firstID, topicconfig.Resolve()); !errors.Is(err, fs.ErrExist) {
		t.Errorf("creating the log again: %v", err)
	}
	commit(t, sturdy, "ab")
	must(t, m.CheckpointHighWatermarks())
	equal(t, "a new log's place", create(t, m, kafka.TopicPartition{Topic: "new"}, firstID).Path(), "/b/new-0")
	equal(t, "fatal failures", len(m.Failed()), 0)
}

func TestADirectoryThatIsReplacedByItsCopyHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root := t.TempDir()
		a, b := filepath.Join(root, "a"), filepath.Join(root, "b")
		m := start(t, vfs.OS, a, b)
		m.Prefer(orders, b)
		log := create(t, m, orders, firstID)
		time.Sleep(10 * time.Second)
		synctest.Wait() // A check that is due now must not meet half a copy.
		must(t, log.Err(), os.Rename(b, b+".old"), os.CopyFS(b, os.DirFS(b+".old")))
		time.Sleep(10 * time.Second)
		if err := log.Err(); err == nil || !strings.Contains(err.Error(), "replaced by a copy") {
			t.Errorf("got %v", err)
		}
	})
}

func TestRunningOutOfFileDescriptorsFailsNoDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stopped(t, "/a")
		m := start(t, disk, "/a")
		failing(disk, memfs.OpOpen, "/a", syscall.EMFILE)
		time.Sleep(5 * time.Second)
		if _, err := m.Log(orders).Read(logstore.ReadRequest{Offset: 1, MaxBytes: 1000}); !errors.Is(err, syscall.EMFILE) {
			t.Errorf("a read got %v", err)
		}
		time.AfterFunc(time.Second, func() { disk.SetHook(nil) })
		commit(t, m.Log(orders), "d")
		equal(t, "records", letters(t, m.Log(orders)), "bcd")
		equal(t, "offline directories", len(m.Offline()), 0)
		must(t, m.Close(8))
	})
}

func TestANodeStartsWithoutALogDirectoryThatDoesNotWork(t *testing.T) {
	for _, kind := range []memfs.Kind{memfs.OpCheckWritable, memfs.OpList, memfs.OpSyncDir, memfs.OpRemove} {
		disk := stopped(t, "/a", "/b")
		failing(disk, kind, "/b", syscall.EIO)
		m := start(t, disk, "/a", "/b")
		equal(t, "records", letters(t, m.Log(orders)), "bc")
		equal(t, "the failed directory's id", m.DirectoryIDs()[1], kafka.LostDirectory)
		equal(t, "incomplete", m.Incomplete(), true)
		equal(t, "clean epoch", m.CleanEpoch(), 7)
	}
}

func TestAnothersDirectoryStopsTheStartEvenIfItIsUnwritable(t *testing.T) {
	disk := memfs.New()
	put(t, disk, "/b/meta.properties", identityText("1", "2", "blue"))
	failing(disk, memfs.OpCheckWritable, "/b", syscall.EACCES)
	expectRefusal(t, disk, "/", settings("/a", "/b"), "belongs to node 2")
}

func TestAStopIsCleanForTheOtherDirectoriesOnlyIfTheClusterKnowsOfTheFailure(t *testing.T) {
	for want, account := range map[int64]func(*dirs.Manager){
		8:  func(m *dirs.Manager) { m.Excuse(m.Offline()) },
		-1: func(*dirs.Manager) {},
	} {
		synctest.Test(t, func(t *testing.T) {
			disk := stopped(t, "/a", "/b")
			m := start(t, disk, "/a", "/b")
			failing(disk, memfs.OpOpen, "/b", syscall.EIO)
			time.Sleep(10 * time.Second)
			account(m)
			equal(t, "Close succeeded", m.Close(8) == nil, want == 8)
			equal(t, "once repaired", cleanEpoch(t, disk.Clone(), "/a", "/b"), want)
			must(t, disk.RemoveAll("/b"))
			equal(t, "once replaced", cleanEpoch(t, disk.Clone(), "/a", "/b"), want)
		})
	}
}
