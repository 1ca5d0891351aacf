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

var startPacing = sync.OnceFunc(func() { pace(struct{}{}) })

// pace runs after each collection, which is what frees its sentinel.
func pace(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	if percent := gcPercent(live[0].Value.Uint64()); percent != pacedAt {
		pacedAt = percent
		debug.SetGCPercent(percent) // It stops the world, if briefly.
	}
	runtime.AddCleanup(new(*int), pace, struct{}{})
}

// pacedAt belongs to pace, whose calls follow one another.
var pacedAt = 100
