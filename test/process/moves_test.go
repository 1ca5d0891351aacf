package process

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/internal/quota"
	"highwater/test/proc"
)

// With a single replica, no other can make up for what a move loses.
func TestAReplicaMovesBetweenDisksAndBackThroughKills(t *testing.T) {
	t.Parallel()
	const throttle, slowerThanWrites, unlimited = "replica.alter.log.dirs.io.max.bytes.per.second", 200, math.MaxInt64
	c := proc.StartCluster(t, proc.Layout{Combined: 1, ExtraDisks: 1})
	admin, node := proc.Admin{Client: connect(t, c)}, c.Node(1)
	must(t, admin.CreateTopic(ledger, nil, []int32{1}))
	w := startWorkload(t, c, ledger, 1)
	// A throttle lets one portion through before it holds anything back.
	awaitLogs(t, admin, node, func(logs []kadm.DescribedLogDirPartition) bool {
		return len(logs) == 1 && logs[0].Size > quota.MinPortion*3/2
	})

	route := node.LogDirs()
	if slices.Contains(node.DirsHolding(ledger, 0), route[0]) {
		slices.Reverse(route)
	}
	for _, target := range route {
		t.Logf("moving to %s", target)
		must(t, admin.SetRate(node, throttle, slowerThanWrites))
		must(t, admin.Move(node, ledger, 0, target))
		awaitLogs(t, admin, node, func(logs []kadm.DescribedLogDirPartition) bool {
			return slices.ContainsFunc(logs, func(log kadm.DescribedLogDirPartition) bool {
				return log.Dir == target && log.IsFuture && log.Size > 0 && log.OffsetLag > 0
			})
		})
		node.Kill()
		if slices.Contains(node.DirsHolding(ledger, 0), target) {
			t.Fatal("the move had ended before the kill")
		}
		must(t, c.Start())
		w.awaitProgress(t)

		must(t, admin.SetRate(node, throttle, unlimited))
		awaitLogs(t, admin, node, func(logs []kadm.DescribedLogDirPartition) bool {
			return len(logs) == 1 && logs[0].Dir == target && !logs[0].IsFuture
		})
		w.awaitProgress(t)
		if dirs := node.DirsHolding(ledger, 0); !slices.Equal(dirs, []string{target}) {
			t.Fatalf("the replica is in %v, want only %s", dirs, target)
		}
	}
	w.finishAndVerify(t, c)
}

// awaitLogs waits until what DescribeLogDirs lists for a node is as wanted.
func awaitLogs(t *testing.T, admin proc.Admin, node *proc.Node, wanted func([]kadm.DescribedLogDirPartition) bool) {
	t.Helper()
	ctx := patiently(t)
	must(t, proc.Await(func() error {
		dirs, err := kadm.NewClient(admin.Client).DescribeBrokerLogDirs(ctx, node.ID, nil)
		if logs := dirs.SortedPartitions(); !wanted(logs) {
			return errors.Join(err, fmt.Errorf("node %d holds %+v", node.ID, logs))
		}
		return nil
	}))
}
