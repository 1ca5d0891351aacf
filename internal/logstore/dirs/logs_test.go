package dirs_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

func TestConcurrentCreationsSpreadEvenlyAndMakeEachLogOnce(t *testing.T) {
	m := start(t, memfs.New(), "/a", "/b")
	var group sync.WaitGroup
	var repeats atomic.Int32
	for i := range int32(40) {
		group.Go(func() {
			_, err := m.Create(kafka.TopicPartition{Topic: "t", Partition: i / 2}, firstID, topicconfig.Resolve())
			if errors.Is(err, fs.ErrExist) {
				repeats.Add(1)
			}
		})
	}
	group.Wait()
	counts := map[string]int{}
	for _, log := range m.Logs() {
		counts[filepath.Dir(log.Path())]++
	}
	equal(t, "logs in /a and /b, and repeats", [3]int{counts["/a"], counts["/b"], int(repeats.Load())}, [3]int{10, 10, 20})
}

func TestAnInvalidNameNeverReachesTheFilesystem(t *testing.T) {
	disk := memfs.New()
	m := start(t, disk, "/a")
	before := len(files(t, disk, "/"))
	for _, tp := range []kafka.TopicPartition{{Topic: "../x"}, {}, {Topic: "t", Partition: -1}, {Topic: "__cluster_metadata"}} {
		if _, err := m.Create(tp, firstID, topicconfig.Resolve()); !errors.Is(err, kerr.InvalidTopicException) {
			t.Errorf("%q: %v", tp, err)
		}
	}
	equal(t, "files", len(files(t, disk, "/")), before)
}

func TestACreationThatFailsOnItsNameLeavesNothingAndFailsNoOtherLog(t *testing.T) {
	disk := memfs.New()
	m := start(t, disk, "/a", "/b")
	failing(disk, memfs.OpWrite, "/orders-0/", syscall.ENAMETOOLONG)
	if _, err := m.Create(orders, firstID, topicconfig.Resolve()); !errors.Is(err, kerr.KafkaStorageError) {
		t.Fatalf("got %v", err)
	}
	disk.SetHook(nil)
	create(t, m, payments, firstID)
	commit(t, create(t, m, orders, firstID), "ab")
	must(t, m.Close(1))
	equal(t, "records", letters(t, start(t, disk, "/a", "/b").Log(orders)), "ab")
}

func TestADeletedLogIsRemovedAndAStrayOneKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		m := start(t, disk, "/a")
		longest := kafka.TopicPartition{Topic: strings.Repeat("x", 249), Partition: 99999}
		commit(t, create(t, m, longest, firstID), "ab")
		add(t, create(t, m, orders, firstID), "cd")
		must(t, m.SetAside(orders), m.Delete(longest), m.Delete(longest))
		equal(t, "logs", len(m.Logs()), 0)
		synctest.Wait()
		equal(t, "deleted logs left", len(pathsEndingIn(t, disk, "-delete")), 0)

		// The removal was never synced, so a power cut undoes it.
		disk = disk.PowerCut()
		equal(t, "deleted logs back", len(pathsEndingIn(t, disk, "-delete")), 1)
		m = start(t, disk, "/a")
		synctest.Wait()
		equal(t, "logs after a restart", len(m.Logs()), 0)
		equal(t, "deleted logs after a restart", len(pathsEndingIn(t, disk, "-delete")), 0)

		must(t, m.Close(1), disk.Rename(pathsEndingIn(t, disk, "-stray")[0], "/a/orders-0"))
		equal(t, "the stray log, put back", letters(t, start(t, disk, "/a").Log(orders)), "cd")
	})
}

func TestSealedSegmentsAreSyncedAtOnceAndTailsLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		log := create(t, start(t, disk, "/a"), orders, firstID)
		add(t, log, "ab")
		synctest.Wait()
		equal(t, "synced end at first", log.SyncedEnd().Offset, 0)
		time.Sleep(2*time.Minute + time.Second)
		equal(t, "recovery points", files(t, disk.PowerCut(), "/a")[recoveryPointFile], "0\n1\norders 0 2\n")

		small := *log.Config()
		small.SegmentBytes = 100
		log.SetConfig(&small)
		add(t, log, "cd")
		synctest.Wait()
		if synced := log.SyncedEnd().Offset; synced < 3 {
			t.Fatalf("synced to %d, but a segment was sealed at 3", synced)
		}
	})
}

func TestNothingIsWrittenBeforeLoadOrAfterClose(t *testing.T) {
	m := claim(t, memfs.New(), settings("/a"))
	_, early := m.Create(orders, firstID, topicconfig.Resolve())
	must(t, m.Load(), m.Close(1), m.Close(1))
	for i, err := range []error{early, m.Delete(orders), m.CheckpointHighWatermarks(), m.SetClusterID("blue"), m.Load()} {
		if !errors.Is(err, dirs.ErrNotOpen) {
			t.Errorf("call %d: %v", i, err)
		}
	}
}
