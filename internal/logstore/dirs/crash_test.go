package dirs_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/vfs/memfs"
)

// crashAtEachStep runs action, and takes what a crash would leave before each
// of its changes to the disk and after the last. Each must start, and then
// describe must give one of allowed; after the last change, the last of them.
func crashAtEachStep(t *testing.T, disk *memfs.FS, action func(), describe func(*dirs.Manager) string, allowed ...string) {
	t.Helper()
	var mu sync.Mutex
	var steps []*memfs.FS
	disk.SetHook(func(op memfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if op.Kind.Mutates() {
			steps = append(steps, disk.Clone())
		}
		return nil
	})
	action()
	synctest.Wait()
	disk.SetHook(nil)
	steps = append(steps, disk.Clone())

	random := rand.New(rand.NewPCG(1, 2))
	for i, step := range steps {
		if i == len(steps)-1 {
			allowed = allowed[len(allowed)-1:]
		}
		crashes := []*memfs.FS{step.Clone(), step.PowerCut()}
		for range 6 {
			crashes = append(crashes, step.PowerCutRandom(random))
		}
		for _, crashed := range crashes {
			m := claim(t, crashed, settings("/a", "/b"))
			must(t, m.Load())
			if got := describe(m); !slices.Contains(allowed, got) {
				t.Fatalf("a crash at step %d of %d left %q, want one of %q", i+1, len(steps), got, allowed)
			}
			must(t, m.SetClusterID("blue"), m.Close(1))
		}
	}
}

func describeOrders(t *testing.T) func(*dirs.Manager) string {
	return func(m *dirs.Manager) string {
		log := m.Log(orders)
		if log == nil {
			return "none"
		}
		bounds := log.Bounds()
		return fmt.Sprintf("topic %d [%s] from %d, committed to %d", log.TopicID()[0], letters(t, log), bounds.Start, bounds.HighWatermark.Offset)
	}
}

const asStopped = "topic 1 [bc] from 1, committed to 3"

func TestACrashAtAnyStepOfTheFirstStartLeavesDirectoriesThatOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		crashAtEachStep(t, disk, func() { start(t, disk, "/a", "/b") }, (*dirs.Manager).ClusterID, "", "blue")
	})
}

func TestACrashAtAnyStepOfDeletingLeavesAllOfTheLogOrNone(t *testing.T) {
	for _, retire := range []func(*dirs.Manager, kafka.TopicPartition) error{(*dirs.Manager).Delete, (*dirs.Manager).SetAside} {
		synctest.Test(t, func(t *testing.T) {
			disk := stopped(t, "/a", "/b")
			m := start(t, disk, "/a", "/b")
			crashAtEachStep(t, disk, func() { must(t, retire(m, orders)) }, describeOrders(t), asStopped, "none")
		})
	}
}

func TestACrashAtAnyStepOfCreatingLeavesNothingOfAnEarlierLog(t *testing.T) {
	for _, elsewhere := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			disk := stopped(t, "/a", "/b")
			m := start(t, disk, "/a", "/b")
			must(t, m.Delete(orders))
			if elsewhere {
				create(t, m, payments, firstID)
			}
			crashAtEachStep(t, disk, func() { commit(t, create(t, m, orders, secondID), "x") }, describeOrders(t),
				"none", "topic 2 [] from 0, committed to 0", "topic 2 [x] from 0, committed to 0")
		})
	}
}

func TestACrashAtAnyStepOfACheckpointLeavesTheOldOrTheNew(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stopped(t, "/a", "/b")
		m := start(t, disk, "/a", "/b")
		commit(t, m.Log(orders), "d")
		crashAtEachStep(t, disk, func() { must(t, m.CheckpointHighWatermarks()) }, describeOrders(t),
			"topic 1 [bcd] from 1, committed to 3", "topic 1 [bcd] from 1, committed to 4")
	})
}

func TestACrashAtAnyStepOfATruncationIsNotTakenForDamage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stopped(t, "/a", "/b")
		m := start(t, disk, "/a", "/b")
		crashAtEachStep(t, disk, func() { must(t, m.Log(orders).TruncateTo(2)) }, describeOrders(t),
			asStopped, "topic 1 [bc] from 1, committed to 2", "topic 1 [b] from 1, committed to 2")
	})
}

func TestACrashAtAnyStepOfStoppingIsCleanOnlyWithEverythingOnDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := stopped(t, "/a", "/b")
		m := start(t, disk, "/a", "/b")
		add(t, m.Log(orders), "d")
		crashAtEachStep(t, disk, func() { must(t, m.Close(8)) }, func(m *dirs.Manager) string {
			return fmt.Sprint(letters(t, m.Log(orders)), " at epoch ", m.CleanEpoch())
		}, "bc at epoch -1", "bcd at epoch -1", "bcd at epoch 8")
	})
}

func TestACrashWhileMovingALogThatNeverHadARecordLeavesDirectoriesThatOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		m := start(t, disk, "/a", "/b")
		must(t, create(t, m, orders, firstID).ResetTo(100), m.Close(1))
		m = start(t, disk, "/a", "/b")
		crashAtEachStep(t, disk, func() { must(t, m.Log(orders).ResetTo(50)) }, func(m *dirs.Manager) string {
			if log := m.Log(orders); log != nil {
				return letters(t, log)
			}
			return ""
		}, "")
	})
}
