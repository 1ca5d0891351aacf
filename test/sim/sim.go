// Package sim is the fault simulator. From a seed it chooses a cluster, its
// settings and a storm of faults, and runs them on fake time under the clients
// of test/workload. Then it heals everything, requires progress, and has
// test/history check what the clients saw against what the replicas hold.
//
// A seed fixes the choices, not the order of goroutines. Faults are aimed by the
// state that they find, so a failure may take a few runs to repeat.
package sim

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"highwater/internal/kafka"
	"highwater/test/cluster"
	"highwater/test/history"
	"highwater/test/workload"
)

// finishWithin is how much fake time a healed cluster has to serve every client.
const finishWithin = 3 * time.Minute

// run is one seed under way. Only the test's goroutine uses it, except where noted.
type run struct {
	t       *testing.T
	c       *cluster.Cluster
	nodes   []*cluster.Node
	seed    uint64
	plan    plan
	random  *rand.Rand
	history *history.History

	focus   kafka.TopicPartition // the partition at which faults are aimed
	repairs []*repair
	sick    map[int32]bool // nodes whose disks fail until their next start
	budget

	mu     sync.Mutex // guards report.Faults, which disks' hooks count in
	report Report
}

// Run plays one seed, and hands what it did to done. It panics if fake time
// stands still for as long as patience, in real time.
func Run(t *testing.T, seed uint64, patience time.Duration, done func(Report)) {
	var dog watchdog
	go dog.watch(t.Context(), seed, patience)
	logPath := filepath.Join(os.TempDir(), fmt.Sprintf("highwater-seed-%d-%d.log", seed, os.Getpid()))
	random := rand.New(rand.NewPCG(seed, 0))
	p := newPlan(seed, random)
	cluster.Run(t, p.shape(), func(t *testing.T, c *cluster.Cluster) {
		r := &run{
			t: t, c: c, nodes: c.Nodes(), seed: seed, plan: p, random: random, history: history.New(),
			sick: map[int32]bool{}, budget: budget{exposed: map[int32]bool{}}, report: Report{Seeds: 1, Faults: map[string]int{}},
		}
		t.Cleanup(func() {
			if t.Failed() {
				t.Logf("%v\n%s", p, r.history.Faults())
				t.Log("all that the nodes logged is in", logPath)
				if err := os.WriteFile(logPath, []byte(c.Journal()), 0o600); err != nil {
					t.Log(err)
				}
			}
			r.report.Records = r.history.Counts()
			delete(r.report.Records, "faults")
			done(r.report)
		})
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		go dog.tick(ctx)
		r.play()
	})
}

func (r *run) play() {
	r.c.Net.SetLatency(r.plan.latency)
	options := workload.Options{
		Seed: r.seed, Brokers: r.plan.brokers, History: r.history, Flushed: r.plan.flush,
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) { return r.c.Dial(ctx, address) },
	}
	for _, id := range r.plan.brokers {
		options.Bootstrap = append(options.Bootstrap, r.c.Node(id).Address())
	}
	clients, err := workload.Start(r.t.Context(), options)
	r.must(err)
	defer clients.Stop()

	r.storm()
	r.heal()

	ctx, cancel := context.WithTimeout(r.t.Context(), finishWithin)
	defer cancel()
	if err := clients.Finish(ctx); err != nil {
		r.t.Fatalf("the healed cluster makes no progress: %v\n%s", err, r.unwell())
	}
	r.check()
}

func (r *run) check() {
	const shown = 5
	violations := r.history.Check(r.replicas())
	for _, v := range violations[:min(len(violations), shown)] {
		r.t.Error(v)
	}
	if len(violations) > shown {
		r.t.Errorf("and %d more violations", len(violations)-shown)
	}
}

// unwell lists the nodes that are not ready and the partitions that lack something.
func (r *run) unwell() string {
	var lines []string
	for _, n := range r.nodes {
		if err := n.Ready(); err != nil {
			lines = append(lines, fmt.Sprintf("node %d: %v", n.ID, err))
		}
	}
	for topic := range r.c.Image().Topics() {
		for i, p := range topic.Partitions {
			if len(p.ISR) < len(p.Replicas) {
				lines = append(lines, fmt.Sprintf("%s-%d: leader %d, replicas %v, ISR %v, ELR %v, candidates %v, offline %v",
					topic.Name, i, p.Leader, p.Replicas, p.ISR, p.ELR, p.Candidates, p.Offline))
			}
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// fault counts and tells of a fault. Any goroutine may call it.
func (r *run) fault(kind history.FaultKind, what string, nodes ...int32) {
	r.count(what)
	r.note(kind, what, nodes...)
}

func (r *run) mended(what string, nodes ...int32) { r.note(history.Repair, what, nodes...) }

func (r *run) note(kind history.FaultKind, text string, nodes ...int32) {
	r.history.Fault(kind, nodes, text)
	if kind == history.PowerCut || kind == history.Wipe {
		r.hasLost = true
	}
	r.c.Note(fmt.Sprint(nodes, " ", text))
}

func (r *run) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *run) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report.Faults[what]++
}
