package dirs_test

import (
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/logstore/dirs"
	"highwater/internal/topicconfig"
	"highwater/internal/vfs/memfs"
)

const crowd = 40

func member(i int) kafka.TopicPartition {
	return kafka.TopicPartition{Topic: "crowd", Partition: int32(i)}
}

// fill creates n logs, each with a topic id of its own and one record.
func fill(t *testing.T, m *dirs.Manager, n int) {
	t.Helper()
	batch := m.NewBatch()
	for i := range n {
		log, err := batch.Create(member(i), kafka.UUID{1, byte(i)}, topicconfig.Resolve())
		must(t, err)
		add(t, log, "x")
	}
}

type tally = map[memfs.Kind]int

// work counts the operations that do causes within the crowd's logs, and elsewhere.
func work(disk *memfs.FS, do func()) (inLogs, elsewhere tally) {
	var mu sync.Mutex
	inLogs, elsewhere = tally{}, tally{}
	disk.SetHook(func(op memfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if strings.Contains(op.Path, "crowd-") {
			inLogs[op.Kind]++
		} else {
			elsewhere[op.Kind]++
		}
		return nil
	})
	do()
	synctest.Wait()
	disk.SetHook(nil)
	mu.Lock()
	defer mu.Unlock()
	return maps.Clone(inLogs), maps.Clone(elsewhere)
}

func TestTheFileOperationsOfASmallLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		m := start(t, disk, "/a")
		expect := func(what string, eachAtMost tally, do func()) (elsewhere tally) {
			t.Helper()
			inLogs, elsewhere := work(disk, do)
			for kind, n := range inLogs {
				if n > crowd*eachAtMost[kind] {
					t.Errorf("%s: %d logs took %d of %s, want at most %d each", what, crowd, n, kind, eachAtMost[kind])
				}
			}
			return elsewhere
		}

		shared := expect("created and written to",
			tally{memfs.OpStat: 1, memfs.OpMkdir: 1, memfs.OpList: 1, memfs.OpCreate: 2, memfs.OpOpen: 1, memfs.OpWrite: 2},
			func() { fill(t, m, crowd) })
		equal(t, "checks of the directory", shared[memfs.OpLock], 1)
		equal(t, "syncs outside the logs", shared[memfs.OpSync]+shared[memfs.OpSyncDir], 0)

		shared = expect("stopped",
			tally{memfs.OpOpen: 1, memfs.OpCreate: 2, memfs.OpWrite: 2, memfs.OpSync: 2, memfs.OpSyncDir: 1},
			func() { must(t, m.Close(1)) })
		// Only the logs that are closed together at first can each sync their parent.
		if shared[memfs.OpSyncDir] > crowd/2 {
			t.Errorf("stopping synced the parent %d times", shared[memfs.OpSyncDir])
		}

		expect("restarted",
			tally{memfs.OpList: 1, memfs.OpOpen: 4, memfs.OpStat: 3, memfs.OpRead: 6},
			func() { m = start(t, disk, "/a") })
		shared = expect("idle", tally{}, func() {
			time.Sleep(3 * time.Minute)
			must(t, m.CheckpointHighWatermarks())
		})
		equal(t, "idle syncs", shared[memfs.OpSync]+shared[memfs.OpSyncDir], 0)
		expect("stopped after idling", tally{}, func() { must(t, m.Close(2)) })
	})
}

func TestAnUnchangedCheckpointAllocatesNothingForEachLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, memfs.New(), "/a")
		checkpoint := func() { must(t, m.CheckpointHighWatermarks()) }
		alone := testing.AllocsPerRun(20, checkpoint)
		fill(t, m, 250)
		if crowded := testing.AllocsPerRun(20, checkpoint); crowded > alone+2 {
			t.Fatalf("%v allocations, and %v without logs", crowded, alone)
		}
	})
}

// describeMembers fails the test if a log has another's id.
func describeMembers(t *testing.T, n int) func(*dirs.Manager) string {
	return func(m *dirs.Manager) string {
		whole := 0
		for i := range n {
			if log := m.Log(member(i)); log != nil {
				equal(t, "topic id", log.TopicID(), kafka.UUID{1, byte(i)})
				equal(t, "damage", len(log.Damage()), 0)
				whole += len(letters(t, log))
			}
		}
		if whole < n {
			return fmt.Sprint("some at epoch ", m.CleanEpoch())
		}
		return fmt.Sprint("all at epoch ", m.CleanEpoch())
	}
}

func TestACrashAtAnyStepOfTheFirstSyncsOfNewLogsMistakesNone(t *testing.T) {
	const n = 3
	for last, finish := range map[string]func(*dirs.Manager) error{
		"all at epoch 8":  func(m *dirs.Manager) error { return m.Close(8) },
		"all at epoch -1": func(*dirs.Manager) error { time.Sleep(62 * time.Second); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			disk := memfs.New()
			m := start(t, disk, "/a", "/b")
			crashAtEachStep(t, disk, func() { fill(t, m, n); must(t, finish(m)) }, describeMembers(t, n),
				"some at epoch -1", "all at epoch -1", last)
		})
	}
}

func TestALogDoesNotRelyOnASyncOfItsParentThatBeganBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := memfs.New()
		m := start(t, disk, "/a")
		first, second := create(t, m, member(0), firstID), create(t, m, member(1), firstID)
		commit(t, first, "a")
		third := create(t, m, member(2), firstID)

		_, shared := work(disk, func() { commit(t, second, "b") })
		equal(t, "syncs of the parent for the second", shared[memfs.OpSyncDir], 0)
		equal(t, "the second", letters(t, start(t, disk.PowerCut(), "/a").Log(member(1))), "b")
		commit(t, third, "c")
		if log := start(t, disk.PowerCut(), "/a").Log(member(2)); log == nil || letters(t, log) != "c" {
			t.Fatal("the third has lost a synced record")
		}
	})
}

func TestAStampChangesWithTheLogs(t *testing.T) {
	m := start(t, memfs.New(), "/a")
	for _, change := range []func(){
		func() { create(t, m, orders, firstID) },
		func() { must(t, m.Delete(orders)) },
	} {
		before := m.Stamp()
		equal(t, "equal without a change", m.Stamp().Equal(before), true)
		change()
		equal(t, "equal after a change", m.Stamp().Equal(before), false)
	}
}
