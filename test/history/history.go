// Package history records what clients were told and which faults a cluster
// suffered, and checks the one against what the topics' settings promise under
// the other.
//
// A write that was not acknowledged is perhaps written: it may appear, but need
// not. Any goroutine may record.
package history

import (
	"fmt"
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

// Summary counts what happened, so that a run which tested little shows it.
func (h *History) Summary() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var acknowledged, reads, exposed, commits, observations, faults int
	for _, l := range h.logs {
		reads += len(l.reads)
		acknowledged += count(l.writes, func(w *Write) bool { return w.acknowledged.happened() })
		if h.exposed(l.partition) {
			exposed++
		}
	}
	for _, c := range h.cursors {
		commits += count(c.commits, func(c *Commit) bool { return c.done().happened() })
		observations += len(c.observations)
	}
	faults = count(h.faults, func(f fault) bool { return f.kind < Repair })
	committed := count(h.transactions, func(t *Transaction) bool { return t.committed.happened() })
	return fmt.Sprintf("%d faults; %d of %d writes acknowledged, %d reads; %d of %d transactions committed; "+
		"%d offset commits, %d observations of them; loss was allowed in %d of %d partitions",
		faults, acknowledged, len(h.writes), reads, committed, len(h.transactions), commits, observations, exposed, len(h.logs))
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
