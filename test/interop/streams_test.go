package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// These names are also in WordCount.java.
const linesTopic, countsTopic = "lines", "counts"

const wordCountPartitions = 3

func TestKafkaStreamsCountsExactlyThroughKills(t *testing.T) {
	w := startWordCount(t)
	w.awaitCounts()

	w.freezeInTransaction()
	w.restartApplication()
	w.awaitCounts()

	// Every coordinator and every leader is on one of the nodes, so each dies.
	for i, node := range w.cluster.Nodes {
		if i == 1 {
			w.freezeInTransaction()
			node.Kill()
			w.restartApplication()
		} else {
			must(t, proc.Await(w.inTransaction))
			node.Kill()
		}
		w.awaitCounts()
		must(t, node.Start())
		must(t, node.AwaitReady())
	}

	w.stopWriting()
	w.awaitCounts()
	// Whatever was counted twice would still be on its way.
	w.await(w.drained)
	committed := w.readCounts(kgo.ReadCommitted())
	if diff := cmp.Diff(runningCounts(w.written.snapshot()), committed); diff != "" {
		t.Errorf("committed counts (-want +got):\n%s", diff)
	}
	if cmp.Equal(committed, w.readCounts(kgo.ReadUncommitted())) {
		t.Error("no count was aborted, so the kills have shown nothing")
	}
}

// wordCount is the application, a writer of its input and a reader of its output.
type wordCount struct {
	t           *testing.T
	cluster     *proc.Cluster
	admin       *kadm.Client
	stateDir    string
	application *proc.Process
	stopWriting func()

	written, counted tally
}

func startWordCount(t *testing.T) *wordCount {
	c := proc.StartCluster(t, proc.Layout{Combined: 3, Settings: map[string]string{
		"offsets.topic.num.partitions":         "3",
		"transaction.state.log.num.partitions": "3",
		"group.initial.rebalance.delay.ms":     "0",
		"group.min.session.timeout.ms":         "1000",
		"min.insync.replicas":                  "2",
	}})
	w := &wordCount{t: t, cluster: c, stateDir: t.TempDir()}
	w.admin = kadm.NewClient(w.connect())
	for _, topic := range []string{linesTopic, countsTopic} {
		_, err := w.admin.CreateTopic(patiently(t), wordCountPartitions, 3, nil, topic)
		must(t, err)
	}
	w.startApplication()

	writer := w.connect()
	w.stopWriting = inBackground(t, func(ctx context.Context) { w.writeLines(ctx, writer) })
	reader := w.connect(kgo.ConsumeTopics(countsTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	inBackground(t, func(ctx context.Context) {
		for ctx.Err() == nil {
			reader.PollFetches(ctx).EachRecord(func(r *kgo.Record) { w.counted.add(string(r.Key)) })
		}
	})
	return w
}

// inBackground runs work until stop is called or the test ends.
func inBackground(t *testing.T, work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func (w *wordCount) connect(options ...kgo.Opt) *kgo.Client {
	const soon = 200 * time.Millisecond
	c, err := franz{inTheClear(w.cluster)}.open(append(options, kgo.MetadataMinAge(soon), kgo.FetchMaxWait(soon),
		kgo.RetryBackoffFn(func(int) time.Duration { return soon }))...)
	must(w.t, err)
	w.t.Cleanup(c.Close)
	return c
}

func (w *wordCount) startApplication() {
	p, err := proc.Spawn(java(w.t, "WordCount", strings.Join(w.cluster.Bootstrap(), ","), w.stateDir))
	must(w.t, err)
	w.application = p
	w.t.Cleanup(func() {
		p.Kill()
		if w.t.Failed() {
			const shown = 8000
			output := p.Output()
			w.t.Logf("a run of the application printed last:\n%s", output[max(0, len(output)-shown):])
		}
	})
}

func (w *wordCount) restartApplication() {
	w.application.Kill()
	w.startApplication()
}

// writeLines writes a seeded text at a steady pace, so that every kill meets work.
func (w *wordCount) writeLines(ctx context.Context, writer *kgo.Client) {
	const pace, wordsPerLine, vocabulary = 20 * time.Millisecond, 8, 30
	random := rand.New(rand.NewPCG(1, 1))
	ticks := time.Tick(pace)
	for line := int32(0); ctx.Err() == nil; line++ {
		words := make([]string, wordsPerLine)
		for i := range words {
			words[i] = fmt.Sprint("word", random.IntN(vocabulary))
		}
		w.written.add(words...)
		r := &kgo.Record{Topic: linesTopic, Partition: line % wordCountPartitions, Value: []byte(strings.Join(words, " "))}
		// A line that is lost here is missed in the counts.
		writer.Produce(w.t.Context(), r, nil)
		<-ticks
	}
}

// await fails at once if the application ends by itself.
func (w *wordCount) await(check func() error) {
	w.t.Helper()
	must(w.t, proc.Await(func() error {
		if w.application.HasExited() {
			w.t.Fatal("the application has failed")
		}
		return check()
	}))
}

// awaitCounts waits until all that has been written so far is counted and committed.
func (w *wordCount) awaitCounts() {
	w.t.Helper()
	written, began := w.written.snapshot(), time.Now()
	w.await(func() error {
		counted := w.counted.snapshot()
		for word, want := range written {
			if counted[word] < want {
				return fmt.Errorf("%s was counted %d times of %d", word, counted[word], want)
			}
		}
		if len(counted) == 0 {
			return errors.New("nothing was counted")
		}
		return nil
	})
	w.t.Logf("the counts caught up in %v", time.Since(began).Round(time.Millisecond))
}

// freezeInTransaction stops the application at a moment when it has written
// counts that it has not committed.
func (w *wordCount) freezeInTransaction() {
	w.await(func() error {
		if err := w.inTransaction(); err != nil {
			return err
		}
		must(w.t, w.application.Pause())
		err := w.inTransaction()
		if err != nil {
			must(w.t, w.application.Resume())
		}
		return err
	})
}

func (w *wordCount) inTransaction() error {
	ends, err := offsetsOf(w.admin.ListEndOffsets(w.t.Context(), countsTopic))
	if err != nil {
		return err
	}
	stable, err := offsetsOf(w.admin.ListCommittedOffsets(w.t.Context(), countsTopic))
	if err != nil {
		return err
	}
	transactions, err := w.admin.ListTransactions(w.t.Context(), nil, []string{"Ongoing"})
	if err != nil {
		return err
	}
	for partition, end := range ends {
		if stable[partition] < end && len(transactions) > 0 {
			return nil
		}
	}
	return errors.New("no transaction with counts is open")
}

// drained reports whether the application has committed its way through the
// input and the repartition topic, and has no transaction left.
func (w *wordCount) drained() error {
	const group, repartitionTopic = "wordcount", "wordcount-tally-repartition"
	ctx := w.t.Context()
	positions, err := w.admin.FetchOffsets(ctx, group)
	if err != nil {
		return err
	}
	for _, topic := range []string{linesTopic, repartitionTopic} {
		ends, err := offsetsOf(w.admin.ListEndOffsets(ctx, topic))
		if err != nil {
			return err
		}
		for partition, end := range ends {
			if at, _ := positions.Lookup(topic, partition); at.At != end {
				return fmt.Errorf("the application is at %d of %d in %s-%d", at.At, end, topic, partition)
			}
		}
	}
	open, err := w.admin.ListTransactions(ctx, nil, []string{"Ongoing", "PrepareCommit", "PrepareAbort"})
	if len(open) > 0 {
		return fmt.Errorf("transactions are open: %v", open)
	}
	return err
}

// readCounts returns each word's counts, in the order of the log.
func (w *wordCount) readCounts(isolation kgo.IsolationLevel) map[string][]string {
	ctx := patiently(w.t)
	unread, err := offsetsOf(w.admin.ListEndOffsets(ctx, countsTopic))
	must(w.t, err)
	// Each partition ends in a marker, which is seen only on request.
	reader := w.connect(kgo.ConsumeTopics(countsTopic), kgo.FetchIsolationLevel(isolation), kgo.KeepControlRecords())
	counts := map[string][]string{}
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		must(w.t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) {
			if !r.Attrs.IsControl() {
				counts[string(r.Key)] = append(counts[string(r.Key)], string(r.Value))
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		})
	}
	return counts
}

// offsetsOf returns one topic's offsets by partition.
func offsetsOf(listed kadm.ListedOffsets, err error) (map[int32]int64, error) {
	offsets := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { offsets[o.Partition] = o.Offset })
	return offsets, errors.Join(err, listed.Error())
}

// runningCounts counts from one to each word's total.
func runningCounts(totals map[string]int) map[string][]string {
	counts := map[string][]string{}
	for word, total := range totals {
		for n := range total {
			counts[word] = append(counts[word], strconv.Itoa(n+1))
		}
	}
	return counts
}

// tally counts words, for several goroutines.
type tally struct {
	mu    sync.Mutex
	words map[string]int
}

func (c *tally) add(words ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.words == nil {
		c.words = map[string]int{}
	}
	for _, word := range words {
		c.words[word]++
	}
}

func (c *tally) snapshot() map[string]int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.words)
}
