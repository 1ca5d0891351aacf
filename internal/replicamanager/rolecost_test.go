package replicamanager

import (
	"errors"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"highwater/internal/kafka"
	"highwater/internal/metadata"
	"highwater/internal/vfs/memfs"
)

func goroutinesCreated() uint64 {
	sample := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func TestARoleChangeCostsNoFileOperationAndNoGoroutine(t *testing.T) {
	onBroker(t, func(t *testing.T, b *broker) {
		const count = 200
		b.cluster.AddTopic(events.Topic, nil, slices.Repeat([][]int32{{2, self, 3}}, count)...)
		b.must(errors.Join(b.send(b.orders())...))
		synctest.Wait()
		var operations atomic.Int64
		b.disk.SetHook(func(memfs.Op) error { operations.Add(1); return nil })

		for _, leader := range []int32{self, 3} {
			for i := range int32(count) {
				b.cluster.Change(kafka.TopicPartition{Topic: events.Topic, Partition: i}, func(p *metadata.Partition) { p.Leader = leader })
			}
			before := goroutinesCreated()
			b.must(errors.Join(b.send(b.orders())...))
			// The runtime may start a few of its own.
			if created := goroutinesCreated() - before; created > count/2 {
				t.Errorf("%d changes of role started %d goroutines", count, created)
			}
			if got := b.status(); got.Leader != leader || got.Leading != (leader == self) {
				t.Errorf("after electing %d, the status is %+v", leader, got)
			}
		}
		synctest.Wait()
		if n := operations.Load(); n > 0 {
			t.Errorf("changes of role took %d file operations", n)
		}
	})
}
