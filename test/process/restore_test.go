package process

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"highwater/test/proc"
)

// backUp and restore run the commands in docs/operations.md.
func backUp(t *testing.T, n *proc.Node) (archive string) {
	t.Helper()
	archive = filepath.Join(t.TempDir(), "node.tar")
	runTar(t, "-C", n.LogDir(), "-cf", archive, ".")
	return archive
}

func restore(t *testing.T, n *proc.Node, archive string) {
	t.Helper()
	must(t, errors.Join(os.RemoveAll(n.LogDir()), os.Mkdir(n.LogDir(), 0o755)))
	runTar(t, "-C", n.LogDir(), "-xf", archive)
}

func runTar(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command("tar", args...).CombinedOutput(); err != nil {
		t.Fatalf("tar %s: %v\n%s", args, err, output)
	}
}

func raftFile(n *proc.Node) string { return filepath.Join(n.LogDir(), "highwater-metadata", "raft.db") }

func TestAClusterStartsFromItsBackupHereOrAtOtherAddresses(t *testing.T) {
	t.Parallel()
	for name, replicas := range map[string][]int32{"one node": {1}, "three nodes": allThree} {
		t.Run(name, func(t *testing.T) {
			layout := proc.Layout{Combined: len(replicas), Settings: map[string]string{"offsets.topic.num.partitions": "1"}}
			original := proc.StartCluster(t, layout)
			client := connect(t, original)
			must(t, proc.Admin{Client: client}.CreateTopic(ledger, nil, replicas))
			w := startWorkload(t, original, ledger, 1)
			w.awaitProgress(t)
			w.finishAndVerify(t, original)
			w.consumer.PauseFetchTopics(ledger)
			must(t, kadm.NewClient(client).CommitAllOffsets(patiently(t), "readers", kadm.Offsets{ledger: {0: {Topic: ledger, At: 7, LeaderEpoch: -1}}}))

			var archives []string
			for _, n := range original.Nodes {
				must(t, n.Terminate())
			}
			for _, n := range original.Nodes {
				archives = append(archives, backUp(t, n))
			}
			must(t, original.Start())
			createTopic(t, original, "later", 1, 1, nil)

			for _, c := range []*proc.Cluster{proc.NewCluster(t, layout), original} {
				original.Kill()
				for i, n := range c.Nodes {
					restore(t, n, archives[i])
				}
				must(t, c.Start())
				w.finishAndVerify(t, c)
				admin := kadm.NewClient(connect(t, c))
				offsets, err := admin.FetchOffsets(patiently(t), "readers")
				if must(t, err); offsets[ledger][0].At != 7 {
					t.Errorf("the group's offsets are %+v", offsets)
				}
				createTopic(t, c, "later", 1, len(replicas), nil)
				c.Kill()
			}
		})
	}
}

func TestANodeReturnsFromAnOldCopyAndThenAnotherDies(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, proc.Layout{Combined: 3})
	admin := proc.Admin{Client: connect(t, c)}
	must(t, admin.CreateTopic(ledger, twoInSync, allThree, []int32{2, 1, 3}))
	w := startWorkload(t, c, ledger, 2)
	w.awaitProgress(t)

	old := c.Node(1)
	must(t, old.Terminate())
	archive := backUp(t, old)
	must(t, old.Start())
	must(t, c.AwaitReady())
	w.awaitProgress(t)

	old.Kill()
	restore(t, old, archive)
	must(t, old.Start())
	must(t, c.AwaitReady())
	if aside, _ := filepath.Glob(raftFile(old) + ".*-stray"); len(aside) != 1 {
		t.Errorf("the Raft state that was set aside: %v", aside)
	}

	c.Node(2).Kill()
	must(t, admin.AwaitPlacement(ledger, 1, proc.Placement{Leader: 1, Replicas: []int32{2, 1, 3}, ISR: []int32{1, 3}, Offline: []int32{2}}))
	w.awaitProgress(t)
	w.finishAndVerify(t, c)
}

func TestALoneNodeWithDamagedOrLostRaftStateStopsAndKeepsItsLogs(t *testing.T) {
	t.Parallel()
	c := proc.StartCluster(t, oneNode)
	node := c.Node(1)
	must(t, proc.Admin{Client: connect(t, c)}.CreateTopic(ledger, nil, []int32{1}))
	w := startWorkload(t, c, ledger, 1)
	w.awaitProgress(t)
	w.finishAndVerify(t, c)
	must(t, node.Terminate())
	whole, err := os.ReadFile(raftFile(node))
	must(t, err)

	for _, damage := range []func(string) error{func(path string) error { return os.Truncate(path, 10_000) }, os.Remove} {
		must(t, damage(raftFile(node)))
		must(t, node.Start())
		var exit *exec.ExitError
		if err := node.Wait(proc.Patience); !errors.As(err, &exit) || exit.ExitCode() != 1 {
			t.Errorf("the start ended with %v", err)
		}
		if output := node.Output(); !strings.Contains(output, raftFile(node)) || !strings.Contains(output, "restore the metadata directory") {
			t.Errorf("want the file and the remedy, got:\n%s", output)
		}
	}
	must(t, os.WriteFile(raftFile(node), whole, 0o600))
	must(t, c.Start())
	w.finishAndVerify(t, c)
}
