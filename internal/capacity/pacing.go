package capacity

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// By default Go lets the heap reach twice what is live, which would double every
// budget that clients fill. The first budgetedBytes therefore get no more than
// leastSlack. What is live beyond them is a large cluster's own, and gets the usual.
const (
	budgetedBytes = 192 << 20
	leastSlack    = 48 << 20
)

func gcPercent(live uint64) int {
	if live <= leastSlack {
		return 100
	}
	slack := leastSlack + max(live, budgetedBytes) - budgetedBytes
	return int(100 * slack / live)
}

var startPacing = sync.OnceFunc(func() { pace(100) })

// pace runs after each collection, which is what frees its sentinel.
func pace(current int) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	percent := gcPercent(live[0].Value.Uint64())
	if percent != current {
		debug.SetGCPercent(percent) // It stops the world, if briefly.
	}
	runtime.AddCleanup(new(*int), pace, percent)
}
