package dirs_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/logstore"
	"highwater/internal/logstore/dirs"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

// moving returns a log of "abc" in /a, with an unsynced future of copied in /b.
func moving(t *testing.T, disk *memfs.FS, tp kafka.TopicPartition, copied string) *dirs.Manager {
	t.Helper()
	s := settings("/a", "/b")
	s.MetadataDir = "/m"
	m := claim(t, disk, s)
	must(t, m.Load())
	commit(t, create(t, m, tp, firstID), "abc")
	must(t, m.CheckpointHighWatermarks())
	future, err := m.CreateFuture(tp, "/b")
	must(t, err)
	add(t, future, copied)
	return m
}

func TestACrashAtAnyStepOfAPromotionLeavesTheOldLogOrTheNew(t *testing.T) {
	for _, tp := range []kafka.TopicPartition{orders, {Topic: strings.Repeat("x", 249), Partition: 7}} {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			m := moving(t, disk, tp, "abc")
			crashAtEachStep(t, disk, func() { _, err := m.Promote(tp); must(t, err) }, func(m *dirs.Manager) string {
				home, _ := m.Home(tp)
				return fmt.Sprint(letters(t, m.Log(tp)), " to ", m.Log(tp).Bounds().HighWatermark.Offset, " in ", home, ", futures: ", len(m.Futures()))
			}, "abc to 3 in /a, futures: 0", "abc to 3 in /a, futures: 1", "abc to 3 in /b, futures: 0")
		})
	}
}

func TestAnErrorAtAnyStepOfAPromotionLosesNothing(t *testing.T) {
	for step, reached := int32(1), true; reached; step++ {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			m := moving(t, disk, orders, "abc")
			var count atomic.Int32
			disk.SetHook(func(memfs.Op) error {
				if count.Add(1) == step {
					return syscall.EIO
				}
				return nil
			})
			_, err := m.Promote(orders)
			synctest.Wait()
			reached = count.Load() >= step
			if err != nil && (!errors.Is(err, syscall.EIO) || m.Future(orders) != nil) {
				t.Fatalf("step %d: got %v, and future %v", step, err, m.Future(orders))
			}
			equal(t, fmt.Sprint("records after step ", step), letters(t, start(t, disk.PowerCut(), "/a", "/b").Log(orders)), "abc")
		})
	}
}

func TestAPromotionThatWasCutShortOutlastsAStartWithEitherDirectoryFailed(t *testing.T) {
	for _, failed := range []string{"/a", "/b"} {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			m := moving(t, disk, orders, "abc")
			var crashed *memfs.FS
			disk.SetHook(func(op memfs.Op) error {
				if op.Kind == memfs.OpRename && op.To == "/b/orders-0" {
					crashed = disk.PowerCut()
				}
				return nil
			})
			_, err := m.Promote(orders)
			must(t, err)

			failing(crashed, memfs.OpList, failed, syscall.EIO)
			m = startApart(t, crashed)
			synctest.Wait()
			equal(t, "incomplete", m.Incomplete(), true)
			m.Excuse(m.Offline())
			must(t, m.Close(1))
			crashed.SetHook(nil)
			equal(t, "records", letters(t, startApart(t, crashed).Log(orders)), "abc")
		})
	}
}

func TestAFutureIsDescribedPausesCleaningAndSurvivesARestart(t *testing.T) {
	disk := memfs.New()
	m := moving(t, disk, orders, "a")
	if _, err := m.Promote(payments); err == nil {
		t.Fatal("a partition without a future was promoted")
	}
	must(t, m.Close(1))
	m = startApart(t, disk)
	equal(t, "the future's records", letters(t, m.Future(orders)), "a")
	equal(t, "its description", m.Describe()[1].Logs[0], dirs.LogSize{Partition: orders, Bytes: m.Future(orders).Size(), Future: true, OffsetLag: 2})

	m.Log(orders).SetConfig(topicconfig.Resolve(map[string]string{"cleanup.policy": "compact"}))
	equal(t, "compactable during the move", m.Log(orders).Compactable(), false)
	must(t, m.DeleteFuture(orders))
	equal(t, "compactable after it", m.Log(orders).Compactable(), true)
}

func TestAFutureGoesWithItsLogOrEitherDirectory(t *testing.T) {
	fail := func(disk *memfs.FS, log *logstore.Log) {
		add(t, log, "d")
		failing(disk, memfs.OpSync, log.Path(), syscall.EIO)
		equal(t, "the sync failed", errors.Is(log.Sync(), syscall.EIO), true)
	}
	for name, end := range map[string]func(*memfs.FS, *dirs.Manager){
		"deleted":       func(_ *memfs.FS, m *dirs.Manager) { must(t, m.Delete(orders)) },
		"source failed": func(disk *memfs.FS, m *dirs.Manager) { fail(disk, m.Log(orders)) },
		"target failed": func(disk *memfs.FS, m *dirs.Manager) { fail(disk, m.Future(orders)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			m := moving(t, disk, orders, "a")
			end(disk, m)
			synctest.Wait()
			equal(t, name+": futures", len(m.Futures()), 0)
			equal(t, name+": the log serves", m.Log(orders) != nil && m.Log(orders).Err() == nil, name == "target failed")
		})
	}
}
