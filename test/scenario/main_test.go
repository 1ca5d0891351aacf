package scenario

import (
	"runtime/debug"
	"testing"

	"go.uber.org/goleak"

	"highwater/test/cluster"
)

func TestMain(m *testing.M) {
	// Stories keep little and discard much, and each collection scans every node's stacks.
	debug.SetGCPercent(400)
	goleak.VerifyTestMain(m)
}

const (
	anyNode = cluster.AnyNode
	minISR2 = "min.insync.replicas=2"
	// quickLag lets a story wait out a follower in little fake time.
	quickLag = "replica.lag.time.max.ms=4000"
)
