//go:build upgrade

package process

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"highwater/internal/format"
	"highwater/test/proc"
)

// What the build tag nextlevel adds: a kind of record, and a file in each directory.
const (
	nextRecord = "setNewestEpoch"
	nextFile   = "highwater-label"
)

// upgrade is a cluster that is taken from this release to a stand-in for the next.
type upgrade struct {
	*proc.Cluster
	t             *testing.T
	release, next string // binaries
}

func TestUpgrades(t *testing.T) {
	dir := t.TempDir()
	next := sync.OnceValues(func() (string, error) { return proc.BuildIn(dir, "nextlevel") })
	newUpgrade := func(t *testing.T, layout proc.Layout) upgrade {
		t.Parallel()
		binary, err := next()
		must(t, err)
		// Snapshots are stored and sent too, so they must occur.
		layout.Settings = map[string]string{"highwater.metadata.snapshot.entries": "20"}
		c := proc.NewCluster(t, layout)
		return upgrade{c, t, c.Nodes[0].Binary, binary}
	}
	for name, layout := range map[string]proc.Layout{"combined": {Combined: 3}, "separate": {Controllers: 3, Brokers: 3}} {
		t.Run(name+" roles go forward and back under load", func(t *testing.T) { newUpgrade(t, layout).rollUnderLoad() })
	}
	t.Run("a new cluster is at the level that all its founders know", func(t *testing.T) { newUpgrade(t, proc.Layout{Combined: 3}).found() })
	t.Run("a lone node", func(t *testing.T) { newUpgrade(t, oneNode).alone() })
}

func (u upgrade) rollUnderLoad() {
	const partitions = 3
	t, first, last := u.t, u.Nodes[0], u.Nodes[len(u.Nodes)-1]
	must(t, u.Start())
	createTopic(t, u.Cluster, ledger, partitions, replicationFactor, map[string]*string{"min.insync.replicas": new("2")})
	load := startWorkload(t, u.Cluster, ledger, partitions)
	roll := func(binary string, nodes ...*proc.Node) {
		for _, n := range nodes {
			must(t, n.Terminate())
			u.run(n, binary)
			load.awaitProgress(t)
		}
	}

	roll(u.next, u.Nodes[1:]...)
	u.wantRefusal("node 1 knows only level 1")
	roll(u.next, first)
	u.awaitStatus(1, 2)
	u.wantNothingOfTheNextLevel()

	// Going back needs no clean stop.
	first.Kill()
	u.run(first, u.release)
	roll(u.release, u.Nodes[1:]...)
	u.awaitStatus(1, 1)

	roll(u.next, u.Nodes[:len(u.Nodes)-1]...)
	must(t, last.Terminate())
	u.wantRefusal(fmt.Sprintf("node %d knows only level 1", last.ID))
	u.run(last, u.next)
	must(t, first.Terminate())
	u.wantRefusal("node 1 does not answer")
	u.run(first, u.next)
	u.wantNothingOfTheNextLevel()

	u.finalize()
	load.awaitProgress(t)
	for _, n := range []*proc.Node{first, last} {
		u.wantReleaseRefused(n)
		u.run(n, u.next)
		load.awaitProgress(t)
	}
	load.finishAndVerify(t, u.Cluster)
	t.Logf("records acknowledged, consumed and stored once each, by partition: %v", load.sent)
}

func (u upgrade) found() {
	u.Node(1).Binary, u.Node(2).Binary = u.next, u.next
	must(u.t, u.Start())
	u.awaitStatus(1, 2, 3)
	u.wantNothingOfTheNextLevel()

	u.Kill()
	for _, n := range u.Nodes {
		must(u.t, os.RemoveAll(n.LogDir()))
		n.Binary = u.next
	}
	must(u.t, u.Start())
	u.awaitStatus(2, 2)
	u.awaitAllOfTheNextLevel()

	// With nothing on its disk to tell it, the release hears from the cluster.
	newcomer := u.Node(3)
	must(u.t, newcomer.Terminate())
	must(u.t, os.RemoveAll(newcomer.LogDir()))
	u.startRefusedRelease(newcomer)
}

func (u upgrade) alone() {
	t, n := u.t, u.Node(1)
	must(t, u.Start())
	createTopic(t, u.Cluster, ledger, 1, 1, nil)
	load := startWorkload(t, u.Cluster, ledger, 1)
	for _, binary := range []string{u.next, u.release, u.next} {
		load.awaitProgress(t)
		must(t, n.Terminate())
		u.run(n, binary)
		u.wantNothingOfTheNextLevel()
	}
	if err := n.Command("upgrade", "finalize"); err == nil || !strings.Contains(err.Error(), "add --yes") {
		t.Fatalf("finalizing unasked: %v", err)
	}
	u.finalize()
	u.wantReleaseRefused(n)
	u.run(n, u.next)
	load.awaitProgress(t)
	load.finishAndVerify(t, u.Cluster)
}

func (u upgrade) run(n *proc.Node, binary string) {
	u.t.Helper()
	n.Binary = binary
	must(u.t, n.Start())
	must(u.t, n.AwaitReady())
}

// command runs the release's own `broker upgrade`, which must do for any later cluster.
func (u upgrade) command(args ...string) (string, error) {
	args = slices.Concat([]string{"upgrade"}, args, []string{"--bootstrap-server", strings.Join(u.Bootstrap(), ",")})
	output, err := exec.CommandContext(patiently(u.t), u.release, args...).CombinedOutput()
	return string(output), err
}

func (u upgrade) awaitStatus(level, goal format.Level, waiting ...int32) {
	u.t.Helper()
	must(u.t, proc.Await(func() error {
		var status struct {
			Level, Goal format.Level
			Waiting     []int32 `json:"waits_for"`
			Nodes       []format.Node
		}
		output, err := u.command("status", "--json")
		if err != nil || json.Unmarshal([]byte(output), &status) != nil ||
			status.Level != level || status.Goal != goal || !slices.Equal(status.Waiting, waiting) || len(status.Nodes) != len(u.Nodes) {
			return fmt.Errorf("want level %d, and %d waiting for %v; got %s", level, goal, waiting, output)
		}
		return nil
	}))
}

func (u upgrade) wantRefusal(reason string) {
	u.t.Helper()
	if output, err := u.command("finalize", "--yes"); err == nil || !strings.Contains(output, reason) {
		u.t.Fatalf("finalizing gave %v and %q, want a refusal because %s", err, output, reason)
	}
	must(u.t, proc.Await(func() error {
		node, _, _ := strings.Cut(strings.TrimPrefix(reason, "node "), " ")
		if output, _ := u.command("status"); !strings.Contains(output, "Level 2 waits until node "+node+" is running") {
			return fmt.Errorf("though %s, the status is: %s", reason, output)
		}
		return nil
	}))
}

func (u upgrade) finalize() {
	u.t.Helper()
	for _, want := range []string{"from 1 to 2", "level 2 already"} {
		if output, err := u.command("finalize", "--yes"); err != nil || !strings.Contains(output, want) {
			u.t.Fatalf("finalizing gave %v and %q, want %q", err, output, want)
		}
	}
	u.awaitStatus(2, 2)
	u.awaitAllOfTheNextLevel()
	audited := 0
	for _, n := range u.Nodes {
		audited += strings.Count(n.Output(), "raised the format level")
	}
	if audited != 1 {
		u.t.Errorf("the audit log has the change %d times", audited)
	}
}

// traces returns what a running node shows of the next level.
func (u upgrade) traces(n *proc.Node) map[string]bool {
	u.t.Helper()
	store, err := os.ReadFile(filepath.Join(n.LogDir(), "highwater-metadata", "raft.db"))
	must(u.t, err)
	identity, err := os.ReadFile(filepath.Join(n.LogDir(), "meta.properties"))
	must(u.t, err)
	_, metrics, err := n.Get("/metrics")
	must(u.t, err)
	_, err = os.Stat(filepath.Join(n.LogDir(), nextFile))
	return map[string]bool{
		"record": bytes.Contains(store, []byte(nextRecord)),
		"file":   err == nil,
		"mark":   bytes.Contains(identity, []byte("highwater.format.level=2\n")),
		"metric": strings.Contains(metrics, "\nhighwater_format_level 2\n"),
	}
}

func (u upgrade) allTraces(want bool) error {
	for _, n := range u.Nodes {
		if traces := u.traces(n); slices.Contains(slices.Collect(maps.Values(traces)), !want) {
			return fmt.Errorf("of the next level, node %d has %v", n.ID, traces)
		}
	}
	return nil
}

func (u upgrade) wantNothingOfTheNextLevel() {
	u.t.Helper()
	must(u.t, u.allTraces(false))
}

func (u upgrade) awaitAllOfTheNextLevel() {
	u.t.Helper()
	must(u.t, proc.Await(func() error { return u.allTraces(true) }))
}

// wantReleaseRefused leaves n stopped.
func (u upgrade) wantReleaseRefused(n *proc.Node) {
	u.t.Helper()
	must(u.t, n.Terminate())
	before := u.files(n)
	u.startRefusedRelease(n)
	if !maps.Equal(before, u.files(n)) {
		u.t.Errorf("the release changed node %d's files", n.ID)
	}
}

func (u upgrade) startRefusedRelease(n *proc.Node) {
	u.t.Helper()
	n.Binary = u.release
	must(u.t, n.Start())
	if err := n.Wait(proc.Patience); err == nil || !strings.Contains(n.Output(), "format level 2, and this release knows only up to 1") {
		u.t.Fatalf("the release ended with %v on node %d, and said:\n%s", err, n.ID, n.Output())
	}
}

// files returns when each of a node's files and directories was last changed.
func (u upgrade) files(n *proc.Node) map[string]time.Time {
	changed := make(map[string]time.Time)
	must(u.t, filepath.Walk(n.LogDir(), func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			changed[path] = info.ModTime()
		}
		return err
	}))
	return changed
}
