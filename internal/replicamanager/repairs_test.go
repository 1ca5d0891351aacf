package replicamanager

import (
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/partition"
	"highwater/internal/record"
	"highwater/internal/record/recordtest"
	"highwater/internal/vfs"
	"highwater/internal/vfs/memfs"
)

// loseRecord has the broker lose its only record, and returns the repair from broker 2.
func (b *broker) loseRecord() *repair {
	b.t.Helper()
	b.createTopic([]int32{self, 2, 3})
	b.write("a")
	segment := b.log().Path() + "/00000000000000000000.log"
	b.stop()
	b.must(vfs.ReplaceFile(b.disk, segment, nil))
	b.start()
	b.change(func(p *metadata.Partition) {
		p.Leader, p.ISR, p.Unfit = 2, []int32{2, 3}, map[int32]metadata.Unfitness{self: metadata.Damaged}
		p.LeaderEpoch++
	})
	synctest.Wait()
	return b.repairs[events]
}

// replicate gives p the leader's next record.
func replicate(p *partition.Partition, value string) error {
	at, err := p.Cursor(p.Status().LeaderEpoch)
	if err == nil {
		batch := recordtest.Build(record.Builder{BaseOffset: at.End, LeaderEpoch: at.LeaderEpoch}, value)
		_, err = p.Replicate(at, partition.Fetched{Records: batch})
	}
	return err
}

func TestARepairSwapsNoLogsWhileAnOrderIsUnderWay(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		rep := b.loseRecord()
		b.must(replicate(rep.Future, "a"))
		findWhole := func() {
			b.must(rep.Measure(b.status().LeaderEpoch, func() (kafka.Offset, error) { return 1, nil }))
			synctest.Wait()
		}
		synced, written := make(chan struct{}), make(chan struct{})
		endSync, endWrite := sync.OnceFunc(func() { close(synced) }), sync.OnceFunc(func() { close(written) })
		defer endSync()
		defer endWrite()
		b.disk.SetHook(func(op memfs.Op) error {
			switch isCopy := strings.Contains(op.Path, "-future/"); {
			case isCopy && op.Kind == memfs.OpSync:
				<-synced
			case !isCopy && op.Kind == memfs.OpWrite && strings.HasSuffix(op.Path, ".log"):
				<-written
			}
			return nil
		})

		// While the whole copy is synced, an order gets stuck behind a late write to the old one.
		findWhole()
		go func() { _ = replicate(rep.Current, "late") }()
		synctest.Wait()
		b.elect(3)
		endSync()
		synctest.Wait()
		endWrite()
		time.Sleep(2 * repairReviewInterval)
		synctest.Wait()
		if b.repairs[events] != rep || b.log().Damage() == nil {
			t.Fatal("the repair ended on what the last leader had")
		}

		findWhole()
		if b.metric("highwater_replica_repairs_total") != 1 || b.log().Damage() != nil {
			t.Errorf("under the new leader the copy was not installed: %v", b.logs.All())
		}
	})
}
