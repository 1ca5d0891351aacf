package group

import (
	"fmt"
	"runtime"
	"testing"

	"go.uber.org/zap"

	"highwater/internal/coordinator"
	"highwater/internal/coordinator/group/schema"
	"highwater/internal/kafka"
)

func heapInUse() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkLoadOffsets replays groups of 1,000 offsets each.
func BenchmarkLoadOffsets(b *testing.B) {
	for _, n := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			records := make([]coordinator.Record, n)
			for i := range records {
				records[i] = newRecord(offsetKey(fmt.Sprint("group", i/1000), "topic", int32(i%1000)),
					&schema.OffsetCommitValue{Version: schema.OffsetCommitValueVersion, Offset: int64(i), TopicID: kafka.UUID{1}})
			}
			before := heapInUse()
			var sh *shard
			for b.Loop() {
				sh = newShard(Settings{}, zap.NewNop())
				for _, r := range records {
					if err := sh.Replay(0, r); err != nil {
						b.Fatal(err)
					}
				}
			}
			b.ReportMetric((heapInUse()-before)/float64(n), "heap-B/offset")
			runtime.KeepAlive(records)
			runtime.KeepAlive(sh)
		})
	}
}
