// Package history records what clients were told and which faults a cluster
// suffered, and checks the one against what the topics' settings promise under
// the other.
//
// A write that was not acknowledged is perhaps written: it may appear, but need
// not. Any goroutine may record.
package history

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// Partition names a partition.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// moment is a place in the history. Fake time stands still between many events,
// so only the step orders them. The zero moment is never.
type moment struct {
	step int
	time time.Duration // since the history began
}

func (m moment) happened() bool { return m.step > 0 }

func (m moment) before(other moment) bool { return m.happened() && m.step < other.step }

// History is the record of one run.
type History struct {
	began time.Time

	mu           sync.Mutex
	steps        int
	topics       map[string]Topic
	logs         map[Partition]*log
	writes       map[string]*Write // by record id
	transactions []*Transaction
	cursors      map[cursorID]*cursor
	faults       []fault
}

// New returns a history that begins now.
func New() *History {
	return &History{
		began:   time.Now(),
		topics:  map[string]Topic{},
		logs:    map[Partition]*log{},
		writes:  map[string]*Write{},
		cursors: map[cursorID]*cursor{},
	}
}

// now needs h.mu.
func (h *History) now() moment {
	h.steps++
	return moment{h.steps, time.Since(h.began)}
}

// Counts says what happened, so that a run which tested little shows it.
func (h *History) Counts() map[string]int {
	h.mu.Lock()
	defer h.mu.Unlock()
	counts := map[string]int{
		"faults":                 count(h.faults, func(f fault) bool { return f.kind < Repair }),
		"partitions":             len(h.logs),
		"records sent":           len(h.writes),
		"transactions begun":     len(h.transactions),
		"transactions committed": count(h.transactions, func(t *Transaction) bool { return t.committed.happened() }),
	}
	for _, l := range h.logs {
		counts["records read"] += len(l.reads)
		counts["records acknowledged"] += count(l.writes, func(w *Write) bool { return w.acknowledged.happened() })
		if h.exposed(l.partition) {
			counts["partitions that were allowed a loss"]++
		}
	}
	for _, c := range h.cursors {
		counts["offsets committed"] += count(c.commits, func(c *Commit) bool { return c.done().happened() })
		counts["offsets observed"] += len(c.observations)
	}
	return counts
}

// Summary is Counts on one line.
func (h *History) Summary() string {
	counts := h.Counts()
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[name], " ", name))
	}
	return strings.Join(parts, ", ")
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
