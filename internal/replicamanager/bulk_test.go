package replicamanager

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/vfs/memfs"
)

const manyLogs = 2 * minBulk

// addMany adds events to the metadata, with many partitions that this broker leads.
func (b *broker) addMany() {
	b.cluster.AddTopic(events.Topic, nil, slices.Repeat([][]int32{{self}}, manyLogs)...)
}

func (b *broker) expectLeading(want int) {
	b.t.Helper()
	leading := 0
	for _, r := range b.hosted.all() {
		if r.Status().Leading {
			leading++
		}
	}
	if logs := len(b.Dirs.Logs()); leading != want || logs != want {
		b.t.Fatalf("it has %d logs and leads %d, want %d", logs, leading, want)
	}
}

// holdCreation makes the logs whose paths contain part wait for the disk.
func (b *broker) holdCreation(part string) (release func()) {
	resume := make(chan struct{})
	b.disk.SetHook(func(op memfs.Op) error {
		if op.Kind == memfs.OpMkdir && strings.Contains(op.Path, part) {
			<-resume
		}
		return nil
	})
	return func() { close(resume); synctest.Wait() }
}

func TestManyNewLogsShareOneCheckOfTheirDirectoryAndSyncNothing(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		var checks, syncs atomic.Int64
		b.disk.SetHook(func(op memfs.Op) error {
			switch op.Kind {
			case memfs.OpLock:
				checks.Add(1)
			case memfs.OpSync, memfs.OpSyncDir:
				syncs.Add(1)
			}
			return nil
		})
		b.addMany()
		b.must(errors.Join(b.send(b.orders())...))
		b.expectLeading(manyLogs)
		if checks.Load() > bulkThreads || syncs.Load() > 0 {
			t.Fatalf("%d checks of the directory, and %d syncs", checks.Load(), syncs.Load())
		}
	})
}

func TestManyOvertakenOrdersCreateNothing(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		b.addMany()
		late := b.orders()
		for i := range int32(manyLogs) {
			b.cluster.Change(kafka.TopicPartition{Topic: events.Topic, Partition: i}, func(p *metadata.Partition) { p.LeaderEpoch++ })
		}
		b.send(late)
		b.expectLeading(0)
	})
}

func TestNewLogsThatHangHoldUpNoOthersAndLeadOnceTheyAreMade(t *testing.T) {
	// The second part holds more logs than there are threads.
	for part, held := range map[string]int{"events-127": 1, "events-2": 11} {
		onBroker(t, func(_ *testing.T, b *broker) {
			release := b.holdCreation(part)
			b.addMany()
			b.must(errors.Join(b.send(b.orders())...))
			b.expectLeading(manyLogs - held)
			release()
			b.expectLeading(manyLogs)
		})
	}
}

func TestANewLogThatHangsUntilItsTopicIsDeletedGoesToo(t *testing.T) {
	onBroker(t, func(_ *testing.T, b *broker) {
		release := b.holdCreation("events-127")
		b.addMany()
		b.send(b.orders())
		b.cluster.DeleteTopic(events.Topic)
		b.publish()
		release()
		b.expectLeading(0)
	})
}

func TestOneOfManyNewLogsThatCannotBeMadeIsOffline(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		b.disk.SetHook(func(op memfs.Op) error {
			if op.Kind == memfs.OpMkdir && strings.HasSuffix(op.Path, "events-7") {
				return syscall.ENAMETOOLONG
			}
			return nil
		})
		b.addMany()
		if err := b.send(b.orders())[7]; !errors.Is(err, kerr.KafkaStorageError) {
			t.Fatalf("got %v", err)
		}
		b.expectLeading(manyLogs - 1)
	})
}

func TestAHeartbeatLooksAtNoReplicaUntilSomethingChanges(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		expectReports := func(want int) {
			t.Helper()
			for range 2 {
				if got := len(b.FitnessReports(b.cluster.Image())); got != want {
					t.Fatalf("got %d reports, want %d", got, want)
				}
			}
		}
		heartbeat := func() { b.FitnessReports(b.cluster.Image()) }
		alone := testing.AllocsPerRun(50, heartbeat)
		b.addMany()
		b.send(b.orders())
		synctest.Wait()
		if crowded := testing.AllocsPerRun(50, heartbeat); crowded > alone {
			t.Errorf("%v allocations, and %v without logs", crowded, alone)
		}

		b.fitness.setRebuilding(events, true)
		expectReports(1)
		b.fitness.setRebuilding(events, false)
		expectReports(0)
		b.cluster.Change(events, func(p *metadata.Partition) { p.Unfit = map[int32]metadata.Unfitness{self: metadata.Damaged} })
		expectReports(1)
	})
}
