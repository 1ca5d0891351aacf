package interop

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"highwater/test/proc"
)

// These names are also in WordCount.java.
const linesTopic, countsTopic = "lines", "counts"

func TestKafkaStreamsCountsExactlyThroughKills(t *testing.T) {
	w := startWordCount(t)
	w.awaitCounts()

	w.freezeInTransaction()
	w.restartApplication()
	w.awaitCounts()

	// Every coordinator and every leader is on one of the nodes, so each dies.
	for i, node := range w.Nodes {
		if i == 1 {
			w.freezeInTransaction()
			node.Kill()
			w.restartApplication()
		} else {
			must(t, proc.Await(w.inTransaction))
			node.Kill()
		}
		w.awaitCounts()
		w.restart(node)
	}

	w.stopWriting()
	w.awaitCounts()
	w.awaitDrained("wordcount", linesTopic, "wordcount-tally-repartition")
	w.awaitNoTransaction()
	want := runningCounts(w.written.snapshot())
	w.expectCommitted(countsTopic, want)
	if cmp.Equal(want, w.valuesByKey(countsTopic, kgo.ReadUncommitted())) {
		t.Error("no count was aborted, so the kills have shown nothing")
	}
}

// wordCount is the application, a writer of its input and a reader of its output.
type wordCount struct {
	*appCluster
	stateDir    string
	application *proc.Process
	stopWriting func()

	written, counted *tally
}

func startWordCount(t *testing.T) *wordCount {
	w := &wordCount{appCluster: startAppCluster(t), stateDir: t.TempDir(), written: &tally{}}
	w.createTopics(linesTopic, countsTopic)
	w.startApplication()
	w.counted = w.follow(countsTopic)

	const pace, wordsPerLine, vocabulary = 20 * time.Millisecond, 8, 30
	random := rand.New(rand.NewPCG(1, 1))
	w.stopWriting = w.writeSteadily(linesTopic, pace, func(int) *kgo.Record {
		words := make([]string, wordsPerLine)
		for i := range words {
			words[i] = fmt.Sprint("word", random.IntN(vocabulary))
		}
		w.written.add(words...)
		return kgo.StringRecord(strings.Join(words, " "))
	})
	return w
}

func (w *wordCount) awaitCounts() {
	w.t.Helper()
	w.awaitCaughtUp(w.written, w.counted)
}

func (w *wordCount) startApplication() {
	w.application = w.launch("a run of the application", java(w.t, "WordCount", w.servers(), w.stateDir))
}

func (w *wordCount) restartApplication() {
	w.dismiss(w.application).Kill()
	w.startApplication()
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
